//! A run's epochs as a table and as curves.

use std::io::Write;

use anyhow::Result;
use instar_core::train::Epoch;
use plotters::prelude::*;

type Curve = (&'static str, RGBColor, fn(&Epoch) -> Option<f64>);

const TRAINING: RGBColor = RGBColor(0, 114, 178);
const VALIDATION: RGBColor = RGBColor(213, 94, 0);
const PANELS: [(&str, &[Curve]); 2] = [
    (
        "Loss",
        &[
            ("training", TRAINING, |epoch| Some(epoch.loss)),
            ("validation", VALIDATION, |epoch| epoch.val_loss),
        ],
    ),
    ("Score, %", &[("validation", VALIDATION, |epoch| Some(100.0 * epoch.val_score?))]),
];

pub fn write_table(epochs: &[Epoch], out: &mut dyn Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    epochs.iter().try_for_each(|epoch| writer.serialize(epoch))?;
    Ok(writer.flush()?)
}

pub fn write_plot(epochs: &[Epoch], out: &mut dyn Write) -> Result<()> {
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, (900, 360)).into_drawing_area();
    page.fill(&WHITE)?;
    for (panel, (title, curves)) in page.split_evenly((1, 2)).into_iter().zip(PANELS) {
        let highest = curves
            .iter()
            .flat_map(|(.., value)| epochs.iter().filter_map(value))
            .fold(1e-3, f64::max);
        let mut chart = ChartBuilder::on(&panel)
            .caption(title, ("sans-serif", 20))
            .margin(16)
            .x_label_area_size(36)
            .y_label_area_size(40)
            .build_cartesian_2d(1..epochs.len().max(2), 0.0..1.05 * highest)?;
        chart.configure_mesh().max_light_lines(1).x_desc("epoch").draw()?;
        for &(name, colour, value) in curves {
            let points = epochs.iter().filter_map(|epoch| Some((epoch.epoch, value(epoch)?)));
            chart
                .draw_series(
                    LineSeries::new(points, colour.filled().stroke_width(2)).point_size(2),
                )?
                .label(name)
                .legend(move |(x, y)| {
                    PathElement::new([(x, y), (x + 16, y)], colour.stroke_width(2))
                });
        }
        chart.configure_series_labels().position(SeriesLabelPosition::LowerLeft).draw()?;
    }
    page.present()?;
    drop(page);
    Ok(out.write_all(svg.as_bytes())?)
}
