//! Draws the cost of one call at each percentile.

use plotters::prelude::*;
use std::path::Path;

pub const PERCENTILES: [&str; 4] = ["p50", "p99", "p99.9", "worst"];

pub struct Series {
    pub name: &'static str,
    /// The same for a recorder in every panel, and below four.
    pub colour: usize,
    pub nanos: [f64; 4],
}

pub struct Panel {
    pub title: String,
    pub series: Vec<Series>,
}

pub fn draw(path: &Path, panels: &[Panel]) -> Result<(), Box<dyn std::error::Error>> {
    const COLOURS: [RGBColor; 4] = [
        RGBColor(0, 114, 178),
        RGBColor(0, 158, 115),
        RGBColor(204, 121, 167),
        RGBColor(213, 94, 0),
    ];
    let root = SVGBackend::new(path, (900, 620)).into_drawing_area();
    root.fill(&WHITE)?;
    let root = root.titled("Cost of one interval event (median over runs)", ("sans-serif", 22))?;
    for (area, panel) in root.split_evenly((2, 2)).iter().zip(panels) {
        let mut chart = ChartBuilder::on(area)
            .caption(&panel.title, ("sans-serif", 17))
            .margin(12)
            .x_label_area_size(24)
            .y_label_area_size(56)
            .build_cartesian_2d(-0.5..3.5, (10.0..1e8).log_scale())?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .label_style(("sans-serif", 15))
            .x_labels(4)
            .x_label_formatter(&|x: &f64| PERCENTILES[(x.round() as usize).min(3)].to_owned())
            .y_label_formatter(&|nanos: &f64| {
                format!("{:?}", std::time::Duration::from_nanos(nanos.round() as u64))
            })
            .draw()?;
        for series in &panel.series {
            let (position, colour) = (series.colour, COLOURS[series.colour]);
            let bars = series.nanos.iter().enumerate().map(|(percentile, &nanos)| {
                let left = percentile as f64 - 0.4 + 0.2 * position as f64;
                Rectangle::new([(left, 10.0), (left + 0.19, nanos.max(10.0))], colour.filled())
            });
            let swatch =
                move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled());
            chart.draw_series(bars)?.label(series.name).legend(swatch);
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 15))
            .background_style(WHITE)
            .draw()?;
    }
    Ok(root.present()?)
}
