//! Safe calls into OpenVINO's C API. The `openvino` crate is not used: its property setter calls a
//! variadic function as a fixed one, and its compiled models cannot be shared between threads.

use std::{
    ffi::{CStr, CString, c_char},
    path::Path,
    ptr, slice,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use instar_nets::Tensor;
use openvino_sys as ov;

const DEVICE: *const c_char = c"CPU".as_ptr();

/// A pointer that OpenVINO made, with the function that frees it.
struct Owned<T> {
    pointer: *mut T,
    free: unsafe fn(*mut T),
}

impl<T> Owned<T> {
    /// Calls a function that gives its result through its last argument.
    fn new(
        free: unsafe fn(*mut T),
        make: impl FnOnce(*mut *mut T) -> ov::ov_status_e,
    ) -> Result<Self> {
        let mut pointer = ptr::null_mut();
        check(make(&raw mut pointer))?;
        Ok(Self { pointer, free })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from OpenVINO and is freed only here.
        unsafe { (self.free)(self.pointer) }
    }
}

// SAFETY: no OpenVINO object is tied to the thread that made it.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: cores and compiled models are thread-safe, and a request is used only through `&mut`.
unsafe impl<T> Sync for Owned<T> {}

fn check(status: ov::ov_status_e) -> Result<()> {
    if status == ov::ov_status_e::OK {
        return Ok(());
    }
    // SAFETY: the message is null, or a string that is ours to free.
    bail!("{status:?}: {}", unsafe { take_string(ov::ov_get_last_err_msg()) }.trim())
}

/// # Safety
/// `text` is null, or a string that OpenVINO made and that nothing else frees.
unsafe fn take_string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: see above.
    unsafe {
        let string = CStr::from_ptr(text).to_string_lossy().into_owned();
        ov::ov_free(text);
        string
    }
}

/// The library's version, such as `2026.5.1`.
pub fn version() -> Result<String> {
    let mut version = ov::ov_version_t { buildNumber: ptr::null(), description: ptr::null() };
    // SAFETY: on success both strings are set, and they are copied before they are freed.
    let build = unsafe {
        check(ov::ov_get_openvino_version(&raw mut version))?;
        let build = CStr::from_ptr(version.buildNumber).to_string_lossy().into_owned();
        ov::ov_version_free(&raw mut version);
        build
    };
    Ok(build.split('-').next().unwrap_or_default().to_owned())
}

pub struct Core(Owned<ov::ov_core_t>);

impl Core {
    pub fn load(library: &Path) -> Result<Self> {
        ov::library::load_from(library).map_err(|error| anyhow!(error))?;
        // SAFETY: the library is loaded.
        Owned::new(ov::ov_core_free, |core| unsafe { ov::ov_core_create(core) }).map(Self)
    }

    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        let (key, value) = (CString::new(key)?, CString::new(value)?);
        let property = ov::ov_property_t { key: key.as_ptr(), value: value.as_ptr().cast() };
        // SAFETY: the one property points to strings that outlive the call.
        check(unsafe { ov::ov_core_set_properties(self.0.pointer, DEVICE, 1, &raw const property) })
    }

    pub fn get(&self, key: &str) -> Result<String> {
        let (key, mut value) = (CString::new(key)?, ptr::null_mut());
        // SAFETY: on success `value` is a string that is ours to free.
        unsafe {
            check(ov::ov_core_get_property(self.0.pointer, DEVICE, key.as_ptr(), &raw mut value))?;
            Ok(take_string(value))
        }
    }

    pub fn compile(&self, onnx: Vec<u8>) -> Result<CompiledModel> {
        let core = self.0.pointer;
        // SAFETY: the bytes are copied during the call; ONNX needs no separate weights.
        let model = Owned::new(ov::ov_model_free, |model| unsafe {
            let text = onnx.as_ptr().cast();
            ov::ov_core_read_model_from_memory_buffer(core, text, onnx.len(), ptr::null(), model)
        })?;
        drop(onnx);
        // SAFETY: the model is alive, and the list of properties is empty.
        let compiled = Owned::new(ov::ov_compiled_model_free, |compiled| unsafe {
            ov::ov_core_compile_model_props(core, model.pointer, DEVICE, 0, ptr::null(), compiled)
        });
        Ok(CompiledModel { model: compiled?, imported: None })
    }

    pub fn import(&self, bytes: Vec<u8>) -> Result<CompiledModel> {
        // SAFETY: OpenVINO goes on reading weights from the bytes, so all that it makes keeps them.
        let compiled = Owned::new(ov::ov_compiled_model_free, |compiled| unsafe {
            ov::ov_core_import_model(
                self.0.pointer,
                bytes.as_ptr().cast(),
                bytes.len(),
                DEVICE,
                compiled,
            )
        });
        Ok(CompiledModel { model: compiled?, imported: Some(Arc::new(bytes)) })
    }
}

pub struct CompiledModel {
    model: Owned<ov::ov_compiled_model_t>,
    imported: Option<Arc<Vec<u8>>>,
}

impl CompiledModel {
    pub fn export(&self, path: &Path) -> Result<()> {
        let path = CString::new(path.to_str().context("the path is not Unicode")?)?;
        // SAFETY: the path outlives the call.
        check(unsafe { ov::ov_compiled_model_export_model(self.model.pointer, path.as_ptr()) })
    }

    pub fn request(&self) -> Result<Request> {
        let (model, mut outputs) = (self.model.pointer, 0);
        // SAFETY: the model is alive.
        check(unsafe { ov::ov_compiled_model_outputs_size(model, &raw mut outputs) })?;
        // SAFETY: the model is alive, and the request keeps its own reference to it.
        let request = Owned::new(ov::ov_infer_request_free, |request| unsafe {
            ov::ov_compiled_model_create_infer_request(model, request)
        })?;
        Ok(Request { request, outputs, _imported: self.imported.clone() })
    }
}

/// The memory for one run at a time of a graph from bytes to floats.
pub struct Request {
    request: Owned<ov::ov_infer_request_t>,
    outputs: usize,
    _imported: Option<Arc<Vec<u8>>>,
}

impl Request {
    pub fn run(&mut self, rgb: &[u8]) -> Result<Vec<Tensor>> {
        let request = self.request.pointer;
        // SAFETY: the request is alive and has one input.
        let input = Owned::new(ov::ov_tensor_free, |tensor| unsafe {
            ov::ov_infer_request_get_input_tensor(request, tensor)
        })?;
        let (shape, data) = contents(&input)?;
        ensure!(shape.iter().product::<usize>() == rgb.len(), "the photo does not fill {shape:?}");
        // SAFETY: the input holds that many bytes, and `&mut self` keeps other threads out.
        unsafe {
            ptr::copy_nonoverlapping(rgb.as_ptr(), data, rgb.len());
            check(ov::ov_infer_request_infer(request))?;
        }
        (0..self.outputs).map(|index| self.output(index)).collect()
    }

    fn output(&self, index: usize) -> Result<Tensor> {
        // SAFETY: the request is alive and has this output.
        let output = Owned::new(ov::ov_tensor_free, |tensor| unsafe {
            ov::ov_infer_request_get_output_tensor_by_index(self.request.pointer, index, tensor)
        })?;
        let (shape, data) = contents(&output)?;
        // SAFETY: our ONNX files declare every output as floats.
        let values = unsafe { slice::from_raw_parts(data.cast::<f32>(), shape.iter().product()) };
        Ok(Tensor::new(&shape, values.to_vec()))
    }
}

fn contents(tensor: &Owned<ov::ov_tensor_t>) -> Result<(Vec<usize>, *mut u8)> {
    let (mut shape, mut data) =
        (ov::ov_shape_t { rank: 0, dims: ptr::null_mut() }, ptr::null_mut());
    // SAFETY: the tensor is alive; on success `shape` holds `rank` lengths that are ours to free.
    unsafe {
        check(ov::ov_tensor_data(tensor.pointer, &raw mut data))?;
        check(ov::ov_tensor_get_shape(tensor.pointer, &raw mut shape))?;
        let lengths = slice::from_raw_parts(shape.dims, shape.rank as usize);
        let lengths = lengths.iter().map(|&length| length as usize).collect();
        ov::ov_shape_free(&raw mut shape);
        Ok((lengths, data.cast()))
    }
}
