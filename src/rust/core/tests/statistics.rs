//! The diagnostics and summaries, on cases whose answers are known.

use latentmix_core::agreement::adjusted_rand_index;
use latentmix_core::diagnostics::Classified;
use latentmix_core::diagnostics::categories::{Item, bivariate_residuals, pattern_fit};
use latentmix_core::diagnostics::correlations::correlations;
use latentmix_core::diagnostics::dependence::{Dependence, dependence};
use latentmix_core::diagnostics::identification::{LatentClasses, Variable};
use latentmix_core::diagnostics::levels::differ_only_in_level;
use latentmix_core::imputation::impute;
use latentmix_core::linalg::Symmetric;
use latentmix_core::monte_carlo::metamodel::metamodel;
use latentmix_core::monte_carlo::{Moments, rate};

const NA: f64 = f64::NAN;

fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
}

#[test]
fn three_classes_need_five_binary_items() {
    let rank = |items: usize| {
        let variables = &vec![Variable::Categorical { levels: 2 }; items];
        let parameter_count = 3 * items + 2;
        LatentClasses { variables, class_count: 3, parameter_count, covariates: &[], weights: &[] }
            .deficient_rank()
    };
    assert_eq!([rank(3), rank(4), rank(5)], [Some(7), Some(13), None]);
}

#[test]
fn one_class_gives_the_test_of_independence() {
    let item = |column| Item { column, codes: &[0.0, 1.0], probabilities: &[0.5, 0.5] };
    let items = [item(&[0.0, 0.0, 1.0, 1.0]), item(&[0.0, 1.0, 0.0, 1.0])];
    let rows = Classified { weights: &[30.0, 20.0, 20.0, 30.0], posterior: &[1.0; 4] };
    assert_near(bivariate_residuals(&items, rows)[0].statistic, 4.0);
    assert_near(pattern_fit(&items, rows.weights, &[0.25_f64.ln(); 4], 100.0)[0], 4.0);
}

#[test]
fn a_correlation_uses_the_rows_that_have_both_values() {
    let deviations: [&[f64]; 2] = [&[1.0, 2.0, 3.0, 50.0], &[1.0, 3.0, 2.0, NA]];
    let pair = &correlations(&deviations, &[1.0; 4], &[4.0, 1.0, 1.0, 4.0])[0];
    assert_near(pair.observed, 0.5);
    assert_near(pair.residual(), 0.25);
}

#[test]
fn a_total_depends_on_its_parts_alone() {
    let (a, b) = ([1.0, 4.0, 2.0, 8.0, 5.0, 7.0], [3.0, 1.0, 4.0, 1.0, 5.0, 9.0]);
    let (total, other) = ([4.0, 5.0, 6.0, 9.0, 10.0, 16.0], [2.0, 7.0, 1.0, 8.0, 2.0, 8.0]);
    assert_eq!(dependence(&[&a, &other, &b, &total]), Dependence::Among(vec![0, 2, 3]));
    assert_eq!(dependence(&[&a, &other, &b]), Dependence::Absent);
    assert_eq!(dependence(&[&a, &[0.1; 6]]), Dependence::Unknown);
}

#[test]
fn a_reversed_scale_does_not_hide_levels() {
    let are_levels = |r: f64| {
        differ_only_in_level(&[0.5, 0.5], &[0.0, 0.0, 2.0, -2.0], &[1.0, r, r, 1.0].repeat(2))
    };
    assert_eq!([-0.5, 0.0, 0.5].map(are_levels), [true, false, false]);
}

#[test]
fn summaries_skip_gaps_and_need_two_values_for_an_error() {
    assert_near(Moments::of([1.0, NA, 3.0]).mean_with_error().error, 1.0);
    assert_eq!(Moments::of([0.1; 1000]).sd(), 0.0);
    assert_near(rate([true, false, true, false]).error, 0.25);
    assert!(Moments::of([1.0]).sd().is_nan() && rate([true]).error.is_nan());
}

#[test]
fn a_balanced_design_splits_the_total_sum_of_squares() {
    let values = [1.0, 3.0, 2.0, 4.0, 5.0, 7.0, 10.0, 12.0];
    let factors = [vec![0, 0, 0, 0, 1, 1, 1, 1], vec![0, 0, 1, 1, 0, 0, 1, 1]];
    let table = metamodel(&values, &factors, &[vec![0], vec![1], vec![0, 1]]);
    for (line, (df, squares)) in table.iter().zip([(1, 72.0), (1, 18.0), (1, 8.0), (4, 8.0)]) {
        assert_eq!(line.df, df);
        assert_near(line.squares, squares);
    }
}

#[test]
fn the_rand_index_ignores_the_names_of_classes() {
    assert_near(adjusted_rand_index(&[0, 0, 1, 1], &[0, 1, 0, 1]), -0.5);
    assert_near(adjusted_rand_index(&[0, 0], &[1, 1]), 1.0);
}

#[test]
fn a_draw_moves_by_its_regression_on_the_observed_values() {
    let covariance = Symmetric::new(2, vec![2.0, 1.0, 1.0, 2.0]);
    let filled = impute(&[&[5.0, NA], &[NA, NA]], &[&[1.0, 7.0], &[0.5, 8.0]], &covariance);
    assert_eq!(filled.unwrap(), [[5.0, 7.0], [2.5, 8.0]]);
}
