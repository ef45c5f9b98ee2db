//! ResNet (He et al. 2016) and ResNeXt (Xie et al. 2017), striding in the 3x3 convolution.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Family, cbam::cbam, check_count, check_depths};
use crate::graph::{Conv, Scope, Value, Window};

/// A ResNet; with more than one group, a ResNeXt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResNet {
    /// Blocks in each of the four stages.
    pub depths: [usize; 4],
    /// Blocks of three convolutions rather than two.
    pub bottleneck: bool,
    /// Groups in a bottleneck's 3x3 convolution.
    pub groups: usize,
    /// Channels in each group of the first stage.
    pub group_width: usize,
    /// Whether CBAM gates each block's branch before the shortcut is added.
    #[serde(default)]
    pub cbam: bool,
}

impl Family for ResNet {
    fn check(&self, _size: usize) -> Result<()> {
        check_count("the number of groups", self.groups, 64)?;
        check_count("the width of a group", self.group_width, 128)?;
        check_depths(&self.depths)
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        let mut x = conv_norm(&scope, 1, photo, Conv::new(64, 7).stride(2))
            .relu()
            .max_pool(Window::same(3, 2));
        for (stage, &depth) in self.depths.iter().enumerate() {
            for block in 0..depth {
                let stride = if stage > 0 && block == 0 { 2 } else { 1 };
                x = self.block(scope.at(format!("layer{}", stage + 1)).at(block), x, stage, stride);
            }
        }
        vec![x.mark_last_map().global_average()]
    }
}

impl ResNet {
    fn block<'g>(&self, scope: Scope<'g>, x: Value<'g>, stage: usize, stride: usize) -> Value<'g> {
        let branch = if self.bottleneck {
            let inner = (self.groups * self.group_width) << stage;
            let grouped = Conv::new(inner, 3).stride(stride).groups(self.groups);
            let y = conv_norm(&scope, 1, x, Conv::new(inner, 1)).relu();
            let y = conv_norm(&scope, 2, y, grouped).relu();
            conv_norm(&scope, 3, y, Conv::new(256 << stage, 1))
        } else {
            let y = conv_norm(&scope, 1, x, Conv::new(64 << stage, 3).stride(stride)).relu();
            conv_norm(&scope, 2, y, Conv::new(64 << stage, 3))
        };
        let branch = if self.cbam { cbam(&scope.at("cbam"), branch) } else { branch };
        let shortcut = if branch.shape() == x.shape() {
            x
        } else {
            x.conv(scope.at("downsample.0"), Conv::new(branch.shape()[1], 1).stride(stride))
                .batch_norm(scope.at("downsample.1"))
        };
        (branch + shortcut).relu()
    }
}

fn conv_norm<'g>(scope: &Scope<'g>, number: usize, x: Value<'g>, conv: Conv) -> Value<'g> {
    x.conv(scope.at(format!("conv{number}")), conv).batch_norm(scope.at(format!("bn{number}")))
}
