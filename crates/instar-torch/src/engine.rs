//! libtorch as an engine, which is how `teach`, `identify` and `evaluate` use a GPU.

use std::sync::Mutex;

use anyhow::Result;
use instar_core::engine::{Engine, Runner};
use instar_nets::Graph;

use crate::{
    Hardware, convert, from_torch,
    interpreter::{Interpreter, Mode, Parameters},
};

impl Engine for Hardware {
    fn description(&self) -> String {
        self.to_string()
    }

    fn compile(&self, graph: Graph) -> Result<Box<dyn Runner>> {
        Ok(Box::new(Compiled(Mutex::new(Interpreter::new(graph, *self)?))))
    }
}

/// Threads decode at once, and take turns on the device.
struct Compiled(Mutex<Interpreter>);

impl Runner for Compiled {
    fn run(&self, rgb: &[u8]) -> Result<Vec<instar_nets::Tensor>> {
        let interpreter = self.0.lock().expect("nothing panics while holding the lock");
        let photo = convert::pixels(rgb, interpreter.input_shape(), interpreter.hardware.device)?;
        interpreter.run(&photo, &Parameters::new(), Mode::Answer)?.iter().map(from_torch).collect()
    }
}
