//! The bar chart of the headline races, as SVG.

use testkit::Times;
use testkit::report::duration;

const WIDTH: usize = 760;
const BAR_START: usize = 230;
const LONGEST_BAR: f64 = 440.0;
const LINE: usize = 22;

/// Contestants whose names begin with this are drawn in colour.
const OURS: &str = "Tandem";

/// One panel for each race, fastest first. Bars show speed, so that one very slow peer does not flatten the
/// others, and their labels give the time.
pub fn draw(races: &[&Times], machine: &str) -> String {
    let mut shapes = Vec::new();
    let mut y = 0;
    for race in races {
        let mut bars: Vec<_> =
            race.contestants.iter().filter_map(|c| Some((&c.name, c.median.value()?))).collect();
        bars.sort_by(|a, b| a.1.total_cmp(&b.1));
        let Some(&(_, best)) = bars.first() else { continue };
        y += LINE + 10;
        shapes.push(text(12, y, r#"font-weight="bold""#, &race.name));
        for (name, seconds) in bars {
            y += LINE;
            let length = (LONGEST_BAR * best / seconds).ceil() as usize;
            let colour = if name == OURS {
                "#1b6ec2"
            } else if name.starts_with(OURS) {
                "#8fbbe6"
            } else {
                "#a9afb6"
            };
            shapes.push(text(BAR_START - 8, y, r#"text-anchor="end""#, name));
            shapes.push(format!(
                r#"<rect x="{BAR_START}" y="{}" width="{length}" height="16" fill="{colour}"/>"#,
                y - 13
            ));
            shapes.push(text(BAR_START + length + 6, y, "", &duration(seconds)));
        }
    }
    y += LINE + 10;
    shapes.push(text(12, y, r#"font-size="11""#, &format!("Longer is faster. Median times on {machine}.")));
    let height = y + 14;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2328\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}\n</svg>\n",
        shapes.join("\n")
    )
}

fn text(x: usize, y: usize, attributes: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x}" y="{y}" {attributes}>{words}</text>"#)
}

#[cfg(test)]
mod tests {
    use testkit::Figure;
    use testkit::report::Timing;

    use super::*;

    #[test]
    fn bars_are_in_proportion_to_speed_and_absent_peers_have_none() {
        let timing = |name: &str, median| Timing { name: name.into(), median, samples: Vec::new() };
        let contestants = vec![
            timing("slow", 4.0.into()),
            timing("absent", Figure::NotRun("no GPU".into())),
            timing("Tandem", 1.0.into()),
        ];
        let svg = draw(&[&Times { name: "Vec<f32>".into(), headline: true, contestants }], "a machine");
        let widths: Vec<_> =
            svg.lines().filter(|line| line.starts_with("<rect x")).map(|l| l.split('"').nth(5)).collect();
        assert_eq!(widths, [Some("440"), Some("110")]);
        assert!(svg.contains("Vec&lt;f32>") && !svg.contains("absent"));
    }
}
