// What tch does not bind: operators over lists of tensors, and a question about the GPU.

#include <ATen/ATen.h>
#include <ATen/detail/CUDAHooksInterface.h>

#include <string>
#include <vector>

namespace {

// As in unbound.rs.
struct List {
    const at::Tensor* const* tensors;
    size_t count;

    std::vector<at::Tensor> operator()() const {
        std::vector<at::Tensor> all;
        for (size_t i = 0; i < count; ++i) all.push_back(*tensors[i]);
        return all;
    }
};

// As `Method` in recipe.rs.
enum Method { AdamW, Adam, Sgd };

constexpr double MOMENTUM = 0.9, BETA2 = 0.999, EPSILON = 1e-8;

// Returns null, or what went wrong; the text lasts until the next call on this thread.
template <typename Work>
const char* guarded(Work work) {
    thread_local std::string error;
    try {
        work();
        return nullptr;
    } catch (const std::exception& exception) {
        error = exception.what();
        return error.c_str();
    }
}

}  // namespace

extern "C" const char* instar_step(const List* lists, int32_t method, double rate, double decay) {
    return guarded([&] {
        auto weights = lists[0](), gradients = lists[1](), means = lists[2](), squares = lists[3]();
        if (method == Sgd) {
            at::_fused_sgd_(weights, gradients, means, decay, MOMENTUM, rate, 0.0, false, false, false);
        } else if (method == Adam) {
            at::_fused_adam_(weights, gradients, means, squares, {}, lists[4](), rate, MOMENTUM, BETA2, decay,
                             EPSILON, false, false);
        } else {
            at::_fused_adamw_(weights, gradients, means, squares, {}, lists[4](), rate, MOMENTUM, BETA2, decay,
                              EPSILON, false, false);
        }
        for (auto& weight : weights) weight.mutable_grad().reset();
    });
}

extern "C" const char* instar_clip(const List* lists, double most) {
    return guarded([&] {
        auto gradients = lists[0]();
        auto length = at::stack(at::_foreach_norm(gradients)).norm();
        at::_foreach_mul_(gradients, (length / most).clamp_min(1.0).reciprocal());
    });
}

extern "C" const char* instar_lerp(const List* lists, double share) {
    return guarded([&] { at::_foreach_lerp_(lists[0](), lists[1](), share); });
}

extern "C" const char* instar_pin(const List* lists) {
    return guarded([&] {
        for (auto& tensor : lists[0]()) tensor.set_data(tensor.pin_memory());
    });
}

// Older GPUs accept bf16 but emulate it slowly.
extern "C" bool instar_cuda_has_bf16() {
    try {
        return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
    } catch (const std::exception&) {
        return false;
    }
}
