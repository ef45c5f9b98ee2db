use std::sync::Arc;

use ::rten::{Model, ModelOptions, RunOptions, ThreadPool, Value};
use anyhow::{Context, Result};
use instar_nets::{Graph, Tensor, onnx};

use rten_tensor::prelude::*;

use super::{Engine, Runner};

/// The pure-Rust engine, for machines where OpenVINO cannot be had.
pub struct Rten;

impl Engine for Rten {
    fn description(&self) -> String {
        "rten, f32".into()
    }

    fn compile(&self, graph: Graph) -> Result<Box<dyn Runner>> {
        let (input_shape, file) = (graph.input_shape().to_vec(), onnx::write(&graph)?);
        drop(graph);
        let model = ModelOptions::with_all_ops().prepack_weights(true).load(file);
        Ok(Box::new(Compiled {
            model: model.context("rten cannot load the network")?,
            input_shape,
        }))
    }
}

struct Compiled {
    model: Model,
    input_shape: Vec<usize>,
}

thread_local! {
    static ONE_THREAD: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

impl Runner for Compiled {
    fn run(&self, rgb: &[u8]) -> Result<Vec<Tensor>> {
        let photo = Value::from_shape(self.input_shape.as_slice(), rgb.to_vec())?;
        let options = RunOptions::default().with_thread_pool(Some(ONE_THREAD.with(Arc::clone)));
        let inputs = vec![(self.model.input_ids()[0], photo.into())];
        let outputs = self.model.run(inputs, self.model.output_ids(), Some(options))?;
        let tensor = |output: Value| {
            let tensor = output.into_tensor::<f32>().context("an output is not of floats")?;
            Ok(Tensor::new(tensor.shape(), tensor.to_vec()))
        };
        outputs.into_iter().map(tensor).collect()
    }
}
