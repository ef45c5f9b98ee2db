//! The device, and the floats that suit it.

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use instar_cli::Device;
use instar_core::engine::Precision;
use tch::Kind;

/// Where and how exactly libtorch computes. Weights and norms' statistics always stay in f32.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Hardware {
    pub device: tch::Device,
    pub floats: Kind,
}

impl Hardware {
    /// The device asked for or, with none, a GPU if there is one.
    pub fn new(asked: Option<Device>, precision: Precision) -> Result<Self> {
        let is_here = |device: &Device| match device {
            Device::Cuda => tch::Cuda::is_available(),
            Device::Mps => tch::utils::has_mps(),
            Device::Cpu => true,
        };
        let device = asked
            .or_else(|| [Device::Cuda, Device::Mps].into_iter().find(is_here))
            .unwrap_or(Device::Cpu);
        ensure!(
            is_here(&device),
            "libtorch finds no {} device here",
            format!("{device:?}").to_uppercase()
        );
        let (device, has_bf16) = match device {
            Device::Cpu => (tch::Device::Cpu, cpu_has_bf16()),
            Device::Cuda => (tch::Device::Cuda(0), crate::unbound::cuda_has_bf16()),
            Device::Mps => (tch::Device::Mps, false),
        };
        Ok(Self {
            device,
            floats: if has_bf16 && precision != Precision::F32 {
                Kind::BFloat16
            } else {
                Kind::Float
            },
        })
    }
}

fn cpu_has_bf16() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("avx512bf16"),
        _ => false,
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = match self.device {
            tch::Device::Cpu => "the CPU",
            tch::Device::Mps => "the GPU (MPS)",
            _ => "the GPU (CUDA)",
        };
        write!(
            f,
            "libtorch on {device}, {}",
            if self.floats == Kind::Float { "f32" } else { "bf16" }
        )
    }
}

/// Drops libtorch's C++ stack trace, and says what to do when memory has run out.
pub fn explained(error: anyhow::Error) -> anyhow::Error {
    let text = format!("{error:#}");
    if ["out of memory", "can't allocate memory", "bad_alloc"]
        .iter()
        .any(|sign| text.contains(sign))
    {
        return anyhow!(
            "memory ran out\nthe last checkpoint is kept; to go on with less, add --set micro_batch=4"
        );
    }
    text.split_once("\nException raised from").map_or(error, |(cause, _)| anyhow!("{cause}"))
}
