//! The "auto" family's gradient against differences of its likelihood, in every kernel and term.

use latentmix_core::component::Scored;
use latentmix_core::component::auto::{Auto, Kind, Measure, Shape};
use latentmix_core::component::gaussian::Strictness;
use latentmix_core::data::{Data, Input};
use latentmix_core::em::{Climber, Control, Pass};
use latentmix_core::latent::{Knots, Recording, Warp};
use latentmix_core::model::Model;
use latentmix_core::monitor::Monitor;
use latentmix_core::random::Stream;
use latentmix_core::structure::Membership;
use pulp::Arch;
use rand::RngExt;
use rand_distr::StandardNormal;

const ROWS: usize = 150;

/// Two classes, the odd and the even rows, recorded in each of these ways in turn.
fn columns(dim: usize) -> Vec<Vec<f64>> {
    let records: [fn(f64) -> f64; 5] = [
        |z| (0.4 * z).exp(),
        |z| z,
        |z| z.round().clamp(-2.0, 2.0),
        |z| z.clamp(-1.3, 1.1),
        |z| (3.0 * z).round().min(4.0),
    ];
    let mut rng = Stream::new(1).generator();
    let common: Vec<f64> = (0..ROWS).map(|_| rng.sample(StandardNormal)).collect();
    let mut value = |j: usize, row: usize| {
        let noise: f64 = rng.sample(StandardNormal);
        let z = 0.6 * common[row] + 0.8 * noise + ((row + j) % 2) as f64 - 0.5;
        if j > 1 && (row + j) % 11 == 0 { f64::NAN } else { records[j % 5](z) }
    };
    let mut columns: Vec<Vec<f64>> =
        (0..dim).map(|j| (0..ROWS).map(|row| value(j, row)).collect()).collect();
    columns.push((0..ROWS).map(|row| (row % 3) as f64).collect());
    columns
}

fn read(column: &[f64]) -> Recording {
    let observed = column.iter().filter(|value| !value.is_nan()).map(|&value| (value, 1.0));
    Recording::read(observed.collect(), column.len() as f64)
}

/// The variables are numbered in the order in which they are conditioned on.
fn every_term(dim: usize) -> Shape {
    use Kind::*;
    let mut shape = Shape::default();
    let censored = if dim == 5 { 2 } else { 4 };
    let terms = [
        (Skew, 0, 0.8),
        (Bend, 0, 0.2),
        (Power, 0, -0.2),
        (Skew, dim - 1, -0.3),
        (FloorGap, censored, 0.2),
        (CeilingGap, censored, 0.1),
        (FloorExcess, censored, -3.0),
        (CeilingExcess, censored, -2.5),
        (TailOdds, 0, -2.0),
        (TailWidth, 0, 1.2),
        (TailOdds, 1, -4.0),
        (TailWidth, 1, 3.0),
        (Volume, 0, 0.0),
        (FactorVolume, 0, 0.0),
        (Spread, 1, 0.0),
    ];
    terms.into_iter().for_each(|(kind, index, value)| shape.set(kind, index, value));
    shape
}

#[test]
fn the_gradient_is_that_of_the_likelihood() {
    let cases = [
        (5, "VVI"),
        (5, "EEE"),
        (5, "VVV"),
        (5, "F1"),
        (5, "F2"),
        (10, "F1"),
        (10, "F2"),
        (10, "F4"),
    ];
    for (dim, code) in cases.into_iter().chain([(20, "F3"), (20, "F4")]) {
        let columns = columns(dim);
        let mut measures: Vec<_> =
            columns[..dim].iter().map(|own| Measure::Latent(read(own))).collect();
        measures.push(Measure::Category(vec![0.0, 1.0, 2.0]));
        let input = Input {
            columns: columns.iter().map(Vec::as_slice).collect(),
            is_raw: true,
            ..Input::default()
        };
        let mut likelihoods = Vec::new();
        for arch in [Arch::Scalar, Arch::new()] {
            let (data, monitor) = (Data::for_arch(&input, arch), Monitor::default());
            let component = Auto::new(code, measures.clone(), Strictness::Off, &data).unwrap();
            let model = Model::new(&data, component, Membership::default());
            let rows = || data.inputs().map(|(input, _)| input);
            let [even, odd] =
                [0, 1].map(|k| Vec::from_iter(rows().map(|row| f64::from(row % 2 == k))));
            let start = model.estimate(&[&even, &odd]).unwrap();
            let start = model.component.with_shape(&start, &every_term(dim));
            let control = Control { accelerate_below: 0.0, ..Control::accelerated(0.0, 1) };
            let at = Climber::new(&model, 2, &monitor).climb(start, control).unwrap().mixture;
            let (mut pass, mut packed) = (Pass::new(&model, 2, &monitor), Vec::new());
            model.pack(&at, &mut packed);
            likelihoods.push(pass.expect(&at).unwrap());
            let (results, mut gradient) = (pass.results(), vec![0.0; packed.len() - 2]);
            model.component.gradient(
                results.sums,
                results.sizes,
                &at.classes,
                results.work,
                &mut gradient,
            );
            let tangents = model.component.tangents(&at.classes, &at.classes);
            assert_eq!(tangents.len() + 1, model.parameter_count_at(&at), "{code}");
            for tangent in tangents {
                let mut after = |step: f64| {
                    let (mut packed, mut moved) = (packed.clone(), at.clone());
                    tangent.iter().for_each(|&(slot, value)| packed[2 + slot] += step * value);
                    model.unpack(&packed, &mut moved);
                    pass.expect(&moved).unwrap()
                };
                let expected = (after(1e-6) - after(-1e-6)) / 2e-6;
                let found: f64 = tangent.iter().map(|&(slot, value)| value * gradient[slot]).sum();
                assert!(
                    (found - expected).abs() < 1e-5 * (1.0 + expected.abs()),
                    "{code} {tangent:?}: {found} != {expected}"
                );
            }
        }
        assert!((likelihoods[0] - likelihoods[1]).abs() < 1e-8, "{code}");
    }
}

#[test]
fn a_warp_rises_over_the_whole_line_and_inverts() {
    let knots = Knots::new(&read(&columns(1)[0]));
    for terms in [
        [0.0; 5],
        [12.0, 0.0, 0.0, 0.0, 0.0],
        [-3.0, -3.0, 1.0, 0.0, 0.0],
        [1.0, 6.0, -1.5, 2.0, -0.5],
    ] {
        let warp = Warp::new(&knots, terms);
        let points: Vec<f64> = (-300..300).map(|at| 0.03 * f64::from(at)).collect();
        let images: Vec<f64> = points.iter().map(|&point| warp.apply(&knots, point)).collect();
        assert!(images.is_sorted_by(|a, b| a < b), "{terms:?}");
        for (point, image) in points.iter().zip(images) {
            assert!((knots.point(warp.invert(image)) - point).abs() < 1e-6, "{terms:?}");
            assert!(!warp.is_identity() || (image - point).abs() < 1e-12);
        }
    }
}

fn repeated(levels: &[(f64, usize)]) -> Recording {
    read(&levels.iter().flat_map(|&(value, count)| vec![value; count]).collect::<Vec<_>>())
}

fn ends(recording: &Recording) -> [Option<f64>; 2] {
    recording.ends.map(|end| end.map(|end| end.value))
}

#[test]
fn a_rating_scale_keeps_its_steps_and_ends_despite_an_imputed_mean_and_a_typing_error() {
    let scale =
        repeated(&[(1.0, 2), (2.0, 22), (3.0, 60), (3.47, 3), (4.0, 70), (5.0, 53), (44.0, 1)]);
    assert_eq!((scale.is_stepped, scale.step, ends(&scale)), (true, 1.0, [Some(1.0), Some(5.0)]));
    assert_eq!(scale.interval(44.0), [scale.latent(4.5), f64::INFINITY]);
    assert_eq!(
        [-9.0, 3.49, 3.51, 9.0].map(|value| scale.record(scale.latent(value))),
        [1.0, 3.0, 4.0, 5.0]
    );
}

#[test]
fn uneven_steps_are_cut_midway() {
    let scale = repeated(&[0.0, 1.0, 2.0, 3.0, 4.0].map(|count: f64| (count.ln_1p(), 20)));
    let expected = [0.5 * 6f64.ln(), 0.5 * 12f64.ln()].map(|cut| scale.latent(cut));
    assert!(scale.interval(3f64.ln()).iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12));
}

#[test]
fn fine_steps_are_continuous_and_only_a_pile_is_a_bound() {
    let scores: Vec<f64> = columns(2)[1].iter().map(|z| (50.0 + 20.0 * z).round()).collect();
    assert!(!read(&scores).has_intervals());
    let capped = read(&scores.iter().map(|score| score.min(70.0)).collect::<Vec<_>>());
    assert_eq!((capped.is_stepped, ends(&capped)), (false, [None, Some(70.0)]));
}
