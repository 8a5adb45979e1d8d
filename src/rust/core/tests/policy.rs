//! The search's policy on scripted outcomes.

use latentmix_core::policy::{History, budget, next_round};

const COST: f64 = 1e5;

fn cell(behind: f64) -> History {
    let behind = [behind; 2];
    History {
        arrivals: 8,
        doubt: 1.0,
        behind,
        parameter_count: 30,
        cost: COST,
        ..History::default()
    }
}

/// The races that each cell runs until the search ends, if each changes its history as `outcome` does.
fn races(mut cells: Vec<History>, mut outcome: impl FnMut(&mut History)) -> Vec<usize> {
    let budget = budget(&Vec::from_iter(cells.iter().map(|cell| cell.cost)), 100.0, 1.0);
    let (mut totals, mut spent) = (vec![0; cells.len()], 0.0);
    loop {
        let round = next_round(&cells, spent, budget);
        if round.iter().all(|&count| count == 0) {
            return totals;
        }
        for ((cell, total), count) in cells.iter_mut().zip(&mut totals).zip(round) {
            for _ in 0..count {
                match cell.leads {
                    0 => cell.idle += 1,
                    _ => cell.leads -= 1,
                }
                outcome(cell);
                (*total, spent) = (*total + 1, spent + 80.0 * cell.cost);
            }
        }
    }
}

fn all_agree(cell: &mut History) {
    cell.arrivals += 8;
}

fn always_a_new_lower_maximum(cell: &mut History) {
    (cell.arrivals, cell.doubt) = (cell.arrivals + 1, cell.doubt + 1.0);
}

#[test]
fn a_cell_stops_sooner_the_more_its_starts_agree() {
    let agreed = races(vec![cell(0.0)], all_agree)[0];
    let rugged = races(vec![cell(0.0)], always_a_new_lower_maximum)[0];
    let collapsing = races(vec![cell(0.0)], |cell| {
        (cell.collapses, cell.doubt) = (cell.collapses + 20, cell.doubt + 6.0);
    })[0];
    assert!((3..=8).contains(&agreed), "{agreed}");
    assert!(rugged > 5 * agreed && collapsing > 2 * rugged, "{rugged}, {collapsing}");
}

#[test]
fn an_improvement_renews_the_patience() {
    let mut count = 0;
    let improved = races(vec![cell(0.0)], |cell| {
        always_a_new_lower_maximum(cell);
        count += 1;
        cell.idle *= usize::from(count != 30);
    });
    assert!(improved[0] > races(vec![cell(0.0)], always_a_new_lower_maximum)[0] + 10);
}

#[test]
fn the_budget_ends_a_search_that_always_improves() {
    for cost in [1e3, 1e5, 1e7, 1e9] {
        let count = races(vec![History { cost, ..cell(0.0) }], |cell| {
            always_a_new_lower_maximum(cell);
            cell.idle = 0;
        })[0];
        let spent = count as f64 * 80.0 * cost;
        assert!(count > 0 && spent <= budget(&[cost], 100.0, 1.0) + 80.0 * cost, "{cost}: {count}");
    }
}

#[test]
fn effort_falls_smoothly_with_the_distance_from_winning() {
    let cells = (0..100).map(|step| cell(0.5 * f64::from(step))).collect();
    let counts = races(cells, always_a_new_lower_maximum);
    assert!(counts.is_sorted_by(|nearer, further| nearer >= further), "{counts:?}");
    assert!(counts[0] > 8 && counts[99] == 0, "{counts:?}");
    assert!(counts.windows(2).all(|pair| pair[0] <= pair[1] + 2 + pair[1] / 2), "{counts:?}");
}

#[test]
fn a_cell_that_could_win_by_another_criterion_gets_effort() {
    let mut cells = vec![cell(500.0); 100];
    (cells[0], cells[1].behind[1]) = (cell(0.0), 0.0);
    let counts = races(cells, always_a_new_lower_maximum);
    assert!(counts[0] > counts[1] && counts[1] > counts[2] + 5, "{counts:?}");
}

#[test]
fn no_size_of_grid_makes_the_effort_jump() {
    let of_last = |size: usize| {
        let cells = std::iter::once(cell(0.0)).chain(vec![cell(500.0); size - 1]).collect();
        races(cells, always_a_new_lower_maximum)[size - 1]
    };
    let counts: Vec<usize> = (2..130).map(of_last).collect();
    assert!(counts[0] > 5 && counts[127] == 0, "{counts:?}");
    assert!(counts.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 4), "{counts:?}");
}

#[test]
fn a_distant_cell_follows_only_the_leads_of_a_contender() {
    let mut cells = vec![cell(100.0); 126];
    cells[1] = History { leads: 2, lender: 1.0, ..cells[1] };
    cells[2] = History { leads: 2, lender: 1e-4, ..cells[2] };
    assert_eq!(next_round(&cells, 0.0, 1e9)[..3], [0, 2, 0]);
}

#[test]
fn a_cell_without_doubt_does_not_explore() {
    assert_eq!(races(vec![History { doubt: 0.0, ..cell(0.0) }], all_agree), [0]);
}
