// What tch does not bind: the one-pass optimisers, and a question about the GPU.

#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/_fused_sgd.h>

#include <string>
#include <vector>

namespace {

// As in `Fused` in optimiser.rs.
struct Step {
    size_t count;
    const at::Tensor* const* weights;
    const at::Tensor* const* gradients;
    const at::Tensor* const* means;
    const at::Tensor* const* squares;
    const at::Tensor* number;
    double rate, decay;
    int32_t method;
};

enum Method { AdamW, Adam, Sgd };

constexpr double MOMENTUM = 0.9, BETA2 = 0.999, EPSILON = 1e-8;

}  // namespace

// Returns null, or what went wrong; the text lasts until the next call on this thread.
extern "C" const char* instar_fused_step(const Step* step) {
    thread_local std::string error;
    try {
        auto list = [&](const at::Tensor* const* pointers) {
            std::vector<at::Tensor> tensors;
            for (size_t i = 0; i < step->count; ++i) tensors.push_back(*pointers[i]);
            return tensors;
        };
        auto weights = list(step->weights), gradients = list(step->gradients), means = list(step->means);
        std::vector<at::Tensor> numbers(step->count, *step->number);
        if (step->method == Sgd) {
            at::_fused_sgd_(weights, gradients, means, step->decay, MOMENTUM, step->rate, 0.0, false, false, false);
        } else if (step->method == Adam) {
            at::_fused_adam_(weights, gradients, means, list(step->squares), {}, numbers, step->rate, MOMENTUM,
                             BETA2, step->decay, EPSILON, false, false);
        } else {
            at::_fused_adamw_(weights, gradients, means, list(step->squares), {}, numbers, step->rate, MOMENTUM,
                              BETA2, step->decay, EPSILON, false, false);
        }
        for (auto& weight : weights) weight.mutable_grad().reset();
        return nullptr;
    } catch (const std::exception& exception) {
        error = exception.what();
        return error.c_str();
    }
}

// Older GPUs accept bf16 but emulate it slowly.
extern "C" bool instar_cuda_has_bf16() {
    try {
        return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
    } catch (const std::exception&) {
        return false;
    }
}
