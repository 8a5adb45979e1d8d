//! Small groups of nearby rows, from which the search seeds tight classes that splits miss.

use super::Data;

const MOST_ANCHORS: usize = 400;
const ROWS_PER_ANCHOR: usize = 10;

/// The rows nearest to an anchor row, in standard units.
#[derive(Clone)]
pub struct Neighborhood {
    pub rows: Vec<usize>,
    /// The log of their weight over the volume of their ball, up to a constant.
    pub log_density: f64,
}

impl Data {
    /// For each of a few sizes, the neighbourhoods of anchors spread evenly over the sorted rows.
    pub fn neighborhoods(&self) -> &[Vec<Neighborhood>] {
        self.neighborhoods.get_or_init(|| self.find_neighborhoods())
    }

    fn find_neighborhoods(&self) -> Vec<Vec<Neighborhood>> {
        let (count, dim) = (self.row_count(), self.variable_count());
        let sizes: Vec<usize> = [30, 12, 5]
            .iter()
            .map(|rows| rows * (dim + 1))
            .filter(|&size| 4 * size <= count)
            .collect();
        let standardized = |j: usize| -> Vec<f32> {
            let unit = self.scales[j].unit();
            (0..count).map(|row| (self.centered(row, j) / unit) as f32).collect()
        };
        let columns: Vec<Vec<f32>> = (0..dim).map(standardized).collect();
        let mut found: Vec<Vec<Neighborhood>> = sizes.iter().map(|_| Vec::new()).collect();
        let (mut distances, mut ranked) = (vec![0.0f32; count], Vec::with_capacity(count));
        for anchor in (0..count).step_by(ROWS_PER_ANCHOR.max(count / MOST_ANCHORS)) {
            distances.fill(0.0);
            for column in &columns {
                let at = column[anchor];
                distances.iter_mut().zip(column).for_each(|(sum, x)| *sum += (x - at) * (x - at));
            }
            // The bits of non-negative floats sort as the floats do; the row breaks ties.
            ranked.clear();
            ranked.extend(
                distances.iter().zip(0u64..).map(|(d, row)| u64::from(d.to_bits()) << 32 | row),
            );
            for (&size, found) in sizes.iter().zip(&mut found) {
                let edge = *ranked.select_nth_unstable(size - 1).1;
                ranked.truncate(size);
                let rows: Vec<usize> = ranked.iter().map(|&key| key as u32 as usize).collect();
                let weight: f64 = rows.iter().map(|&row| self.weight(row)).sum();
                let radius =
                    f64::from(distances[edge as u32 as usize].max(f32::MIN_POSITIVE)).sqrt();
                found.push(Neighborhood {
                    rows,
                    log_density: weight.ln() - dim as f64 * radius.ln(),
                });
            }
        }
        found
    }
}
