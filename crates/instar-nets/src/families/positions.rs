//! Position tables resized to another grid of patches.
//!
//! Resizing is linear, so it is written as two matrix products. Engines fold them away, and none
//! needs a cubic `Resize` operator, which they disagree on.

use crate::{
    Tensor,
    graph::{Scope, Value},
};

/// The two resizings that PyTorch calls bicubic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cubic {
    /// Four neighbours, whatever the scale.
    Plain,
    /// Pillow's: the kernel widens when shrinking.
    Antialiased,
}

impl Cubic {
    /// `[1, from x from, width]` to `[1, rows x columns, width]`.
    pub(super) fn resize<'g>(
        self,
        scope: &Scope<'g>,
        table: Value<'g>,
        [rows, columns]: [usize; 2],
    ) -> Value<'g> {
        let [_, cells, width] = table.dims();
        let from = cells.isqrt();
        if [rows, columns] == [from; 2] {
            return table;
        }
        let [down, across] = [rows, columns].map(|to| scope.constant(self.matrix(from, to)));
        let table = down.matmul(table.reshape(&[from, from * width]));
        across.matmul(table.reshape(&[rows, from, width])).reshape(&[1, rows * columns, width])
    }

    /// `[to, from]`: each new place as a mix of the old ones.
    fn matrix(self, from: usize, to: usize) -> Tensor {
        let scale = from as f64 / to as f64;
        let mut values = Vec::new();
        for place in 0..to {
            let centre = (place as f64 + 0.5) * scale - 0.5;
            let mut row = vec![0.0; from];
            match self {
                Self::Plain => {
                    for old in (-1..=2).map(|offset| centre.floor() + f64::from(offset)) {
                        row[(old.max(0.0) as usize).min(from - 1)] += keys(old - centre, -0.75);
                    }
                }
                Self::Antialiased => {
                    for (old, weight) in row.iter_mut().enumerate() {
                        *weight = keys((old as f64 - centre) / scale.max(1.0), -0.5);
                    }
                }
            }
            let total: f64 = row.iter().sum();
            values.extend(row.iter().map(|weight| (weight / total) as f32));
        }
        Tensor::new(&[to, from], values)
    }
}

/// Keys' cubic kernel, whose slope at a distance of 1 is `slope`.
fn keys(distance: f64, slope: f64) -> f64 {
    match distance.abs() {
        d @ ..1.0 => ((slope + 2.0) * d - (slope + 3.0)) * d * d + 1.0,
        d @ ..2.0 => slope * (((d - 5.0) * d + 8.0) * d - 4.0),
        _ => 0.0,
    }
}
