//! Text tables, in Markdown so that they can be pasted into the docs.

/// Lays out `rows` under `header`, with every column as wide as its widest cell.
pub fn render(header: &[&str], rows: &[Vec<String>]) -> String {
    let header: Vec<String> = header.iter().map(ToString::to_string).collect();
    let widths: Vec<usize> = (0..header.len())
        .map(|column| rows.iter().chain([&header]).map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, &width)| format!("| {cell:width$} ")).collect();
        cells + "|\n"
    };
    [&header, &rule].into_iter().chain(rows).map(line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn aligns_by_characters() {
        let table = super::render(&["a", "time"], &[vec!["2×2".into(), "1 µs".into()]]);
        assert_eq!(table, "| a   | time |\n| --- | ---- |\n| 2×2 | 1 µs |\n");
    }
}
