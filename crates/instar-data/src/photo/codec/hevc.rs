//! The HEVC pictures inside a HEIC, through heic-rs.

use heic_rs::{
    hevc::{self, VideoSignal},
    props::hvcc::HevcConfig,
};

use super::{Fault, heif::Picture};

/// What HEVC prescribes for a bitstream that says nothing.
const UNSTATED: VideoSignal = VideoSignal { full_range: false, description: None };

pub(super) fn decode(config: &HevcConfig, data: &[u8]) -> Result<Picture, Fault> {
    let parameter_sets = config.parameter_sets();
    let frame = hevc::decode_still(&parameter_sets, &config.split_nals(data)?)?;
    // This is the only place where an iPhone says that it uses the full range.
    let signal = hevc::video_signal(&parameter_sets)?.unwrap_or(UNSTATED);
    Ok(Picture { frame, signal })
}
