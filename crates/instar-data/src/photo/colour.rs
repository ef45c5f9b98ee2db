//! From a photo's own colours to sRGB.

use std::sync::{Arc, Mutex, PoisonError};

use moxcms::{
    CicpColorPrimaries, CicpProfile, ColorProfile, DataColorSpace, Layout, MatrixCoefficients,
    TransferCharacteristics, Transform8BitExecutor, TransformOptions,
};

use super::{Pixels, codec::catch_panic};

/// Preparing a conversion costs more than running it on a view, and a folder holds few different
/// profiles.
static RECENT: Mutex<Vec<(ColourSpace, Option<Conversion>)>> = Mutex::new(Vec::new());
const MAX_RECENT: usize = 16;

/// What a file says that its numbers mean. A description that cannot be used counts as none, as in
/// a browser.
#[derive(Clone, Default, PartialEq)]
pub(super) enum ColourSpace {
    #[default]
    Srgb,
    Icc(Vec<u8>),
    /// Code points of ITU-T H.273, as in the `nclx` box of HEIC and AVIF.
    Coded {
        primaries: u16,
        transfer: u16,
    },
}

impl ColourSpace {
    pub(super) fn from_icc(profile: Option<Vec<u8>>) -> Self {
        profile.map_or(Self::Srgb, Self::Icc)
    }

    /// Converts RGB pixels, or grey ones that were widened to RGB.
    pub(super) fn to_srgb(&self, pixels: Pixels) -> Pixels {
        let converted = match self.conversion() {
            Some(Conversion { from: DataColorSpace::Rgb, transform }) => {
                run(&*transform, &pixels.rgb, 3)
            }
            Some(Conversion { from: DataColorSpace::Gray, transform }) if is_grey(&pixels) => {
                run(&*transform, &pixels.rgb.iter().step_by(3).copied().collect::<Vec<_>>(), 1)
            }
            _ => None,
        };
        Pixels { rgb: converted.unwrap_or(pixels.rgb), ..pixels }
    }

    /// Converts amounts of cyan, magenta, yellow and black ink. [`Self::to_srgb`] leaves the result
    /// as it is.
    pub(super) fn inks_to_rgb(&self, cmyk: &[u8]) -> Vec<u8> {
        let ideal_inks = |&[cyan, magenta, yellow, black]: &[u8; 4]| {
            [cyan, magenta, yellow]
                .map(|ink| ((u16::from(255 - ink) * u16::from(255 - black) + 127) / 255) as u8)
        };
        self.conversion()
            .filter(|conversion| conversion.from == DataColorSpace::Cmyk)
            .and_then(|conversion| run(&*conversion.transform, cmyk, 4))
            .unwrap_or_else(|| cmyk.as_chunks().0.iter().flat_map(ideal_inks).collect())
    }

    /// `None` when there is nothing to do.
    fn conversion(&self) -> Option<Conversion> {
        if *self == Self::Srgb {
            return None;
        }
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, conversion)) = recent.iter().find(|(space, _)| space == self) {
            return conversion.clone();
        }
        if recent.len() == MAX_RECENT {
            recent.remove(0);
        }
        let conversion = catch_panic(|| Conversion::new(&self.profile()?)).flatten();
        recent.push((self.clone(), conversion.clone()));
        conversion
    }

    fn profile(&self) -> Option<ColorProfile> {
        match *self {
            Self::Srgb => None,
            Self::Icc(ref bytes) => ColorProfile::new_from_slice(bytes).ok(),
            Self::Coded { primaries, transfer } => {
                coded_profile(primaries.try_into().ok()?, transfer.try_into().ok()?)
            }
        }
    }
}

fn coded_profile(primaries: u8, transfer: u8) -> Option<ColorProfile> {
    use TransferCharacteristics::{Bt601, Bt709, Bt202010bit, Bt202012bit, Srgb, Unspecified};
    let color_primaries = match primaries.try_into().ok()? {
        CicpColorPrimaries::Unspecified => CicpColorPrimaries::Bt709,
        primaries => primaries,
    };
    let transfer_characteristics = match transfer.try_into().ok()? {
        // Phones label stills with the curves of video, and viewers show those as sRGB.
        Unspecified | Bt601 | Bt709 | Bt202010bit | Bt202012bit => Srgb,
        curve => curve,
    };
    Some(ColorProfile::new_from_cicp(CicpProfile {
        color_primaries,
        transfer_characteristics,
        matrix_coefficients: MatrixCoefficients::Identity,
        full_range: true,
    }))
}

#[derive(Clone)]
struct Conversion {
    from: DataColorSpace,
    transform: Arc<Transform8BitExecutor>,
}

impl Conversion {
    fn new(profile: &ColorProfile) -> Option<Self> {
        let layout = match profile.color_space {
            DataColorSpace::Gray => Layout::Gray,
            DataColorSpace::Rgb => Layout::Rgb,
            // moxcms names layouts by their number of channels.
            DataColorSpace::Cmyk => Layout::Rgba,
            _ => return None,
        };
        let srgb = ColorProfile::new_srgb();
        let transform = profile
            .create_transform_8bit(layout, &srgb, Layout::Rgb, TransformOptions::default())
            .ok()?;
        let is_srgb = layout == Layout::Rgb && changes_nothing(&*transform);
        (!is_srgb).then_some(Self { from: profile.color_space, transform })
    }
}

/// sRGB profiles come in dozens of spellings, so they are known by their effect on a lattice of
/// colours.
fn changes_nothing(transform: &Transform8BitExecutor) -> bool {
    let lattice: Vec<u8> =
        (0..216).flat_map(|i| [i / 36, i / 6 % 6, i % 6].map(|step| step * 51)).collect();
    run(transform, &lattice, 3)
        .is_some_and(|after| after.iter().zip(&lattice).all(|(a, b)| a.abs_diff(*b) <= 1))
}

fn run(transform: &Transform8BitExecutor, source: &[u8], channels: usize) -> Option<Vec<u8>> {
    let mut rgb = vec![0; source.len() / channels * 3];
    catch_panic(|| transform.transform(source, &mut rgb))?.ok()?;
    Some(rgb)
}

/// Editors sometimes leave a grey profile on a colour photo, and applying it would drop the colour.
fn is_grey(pixels: &Pixels) -> bool {
    pixels.rgb.as_chunks().0.iter().all(|[red, green, blue]| red == green && green == blue)
}
