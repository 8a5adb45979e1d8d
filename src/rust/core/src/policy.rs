//! How hard a search tries: pure functions of what it has seen, so the clock plays no part.
//!
//! A cell is one model at one class count, and a race is a handful of starts. A race is worth the
//! chance that it changes a choice, over the root of its relative cost. The queue runs the races that
//! are worth most, until none is worth enough. `bench/corpus.R` judges the constants.

/// What a race must be worth at first, and how many times that once the budget is all but spent.
const LEAST_WORTH: (f64, f64) = (0.002, 55.0);
/// The budget's passes for each cell, and the work of a pass at which they are halved.
const BUDGET: (f64, f64) = (750.0, 1e6);
/// The usual gain of a higher maximum, for each root of the parameters, and the arrivals below which
/// it is much more.
const REACH: (f64, f64) = (0.7, 4.0);
/// What winning by another criterion than the one that chooses counts for.
const OTHER_CRITERIA: f64 = 0.2;
/// Any cell's least relevance in a small grid, and the cells at which that is halved.
const FLOOR: (f64, f64) = (0.2, 25.0);
const LEAD_CHANCE: f64 = 0.4;
const RACES_PER_ROUND: usize = 24;
const PASSES_PER_RACE: f64 = 80.0;

/// What the policy knows of a cell.
#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    /// The starts that reached a maximum, and those that collapsed on tied scores.
    pub arrivals: usize,
    pub collapses: usize,
    /// The maxima that only one start reached, with an allowance for those that none did. It is 0
    /// for a cell that does not explore.
    pub doubt: f64,
    /// The explorations since its best maximum was last beaten.
    pub idle: usize,
    /// The races that its neighbours' new fits offer, and the highest relevance among those.
    pub leads: usize,
    pub lender: f64,
    /// The log-likelihood that it lacks to win: by the criterion that chooses, and by any other.
    pub behind: [f64; 2],
    pub parameter_count: usize,
    /// The work of a pass over the data and its step.
    pub cost: f64,
}

impl History {
    /// The chance that a higher maximum would matter, which falls smoothly with the distance.
    pub fn relevance(&self) -> f64 {
        let usual = REACH.0 * (1.0 + self.parameter_count as f64).sqrt();
        let reach = usual * (1.0 + REACH.1 / (1.0 + self.arrivals as f64));
        let [chosen, other] = self.behind.map(|behind| (1.0 + behind.max(0.0) / reach).powi(-3));
        chosen.max(OTHER_CRITERIA * other)
    }

    /// The chance that a race matters, if so many `earlier` ones bring nothing. Leads come first.
    fn chance(&self, earlier: usize, floor: f64) -> f64 {
        let own = self.relevance().max(floor);
        let Some(explorations) = earlier.checked_sub(self.leads) else {
            return LEAD_CHANCE * own.max((own * self.lender * self.lender).cbrt());
        };
        // Good's (1953) estimate that a start ends at a maximum not seen before.
        let unseen = self.doubt / (1 + self.arrivals + explorations) as f64;
        // Where most starts collapse, a race that brings nothing says little.
        let collapsing = self.collapses as f64 / (1 + self.collapses + self.arrivals) as f64;
        let failures = (self.idle + explorations) as f64 * (1.0 - own * collapsing.min(0.9));
        own * unseen.min(1.0) / (failures + 2.0)
    }
}

/// The most work for the races of cells whose passes over the rows take this much. It is that of
/// `spare_cells` more, so that a small grid is searched harder. `thrift` divides it where passes are
/// cheap; where they are dear it has only the few races that any search needs.
pub fn budget(pass_works: &[f64], spare_cells: f64, thrift: f64) -> f64 {
    let count = pass_works.len() as f64;
    let mean = pass_works.iter().sum::<f64>() / count;
    BUDGET.0 * (count + spare_cells) * mean / (thrift + mean / BUDGET.1)
}

/// How many races each cell runs next. None at all ends the search.
pub fn next_round(cells: &[History], spent: f64, budget: f64) -> Vec<usize> {
    let count = cells.len() as f64;
    let mean_cost = cells.iter().map(|cell| cell.cost).sum::<f64>() / count;
    let (mut offers, floor) = (Vec::new(), FLOOR.0 / (1.0 + (count / FLOOR.1).powi(2)));
    for (at, cell) in cells.iter().enumerate() {
        let worth = |earlier| (cell.chance(earlier, floor) * (mean_cost / cell.cost).sqrt(), at);
        // A cell that has just improved may do so again, so it does not plan far ahead.
        offers.extend((0..=cell.leads + cell.idle.min(3)).map(worth));
    }
    offers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut races, mut spent) = (vec![0; cells.len()], spent);
    for &(worth, at) in offers.iter().take(RACES_PER_ROUND) {
        let least = LEAST_WORTH.0 * (1.0 + LEAST_WORTH.1 * spent / budget);
        if spent >= budget || worth < least.max(offers[0].0 / RACES_PER_ROUND as f64) {
            break;
        }
        races[at] += 1;
        spent += PASSES_PER_RACE * cells[at].cost;
    }
    races
}
