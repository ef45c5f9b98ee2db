//! The HEVC pictures inside a HEIC, through heic-rs.

use heic_rs::{hevc, props::hvcc::HevcConfig};
use scuffle_h265::SpsNALUnit;

use super::{
    Fault,
    heif::{Picture, Signal},
};

pub(super) fn decode(config: &HevcConfig, data: &[u8]) -> Result<Picture, Fault> {
    let parameter_sets = config.parameter_sets();
    let frame = hevc::decode_still(&parameter_sets, &config.split_nals(data)?)?;
    Ok(Picture { frame, signal: signal(&parameter_sets).unwrap_or(UNSTATED) })
}

/// What HEVC prescribes for a bitstream that says nothing.
const UNSTATED: Signal = Signal { matrix: 2, full_range: false };

/// heic-rs skips this part of the bitstream, and it is the only place where an iPhone says that it
/// uses the full range.
fn signal(parameter_sets: &[&[u8]]) -> Option<Signal> {
    let sequence = parameter_sets.iter().find_map(|&set| SpsNALUnit::parse(set).ok())?;
    let stated = sequence.rbsp.vui_parameters?.video_signal_type;
    Some(Signal { matrix: stated.matrix_coeffs.into(), full_range: stated.video_full_range_flag })
}
