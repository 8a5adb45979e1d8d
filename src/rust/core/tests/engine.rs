//! Seeded property tests of the kernels and the EM driver against naive formulas.

use latentmix_core::component::gaussian::{Gaussian, Normal, Specification};
use latentmix_core::data::{Data, Input};
use latentmix_core::em::{Climber, Control, Pass};
use latentmix_core::linalg::{Stack, Symmetric, eigen};
use latentmix_core::model::{Mixture, Model};
use latentmix_core::monitor::Monitor;
use latentmix_core::random::Stream;
use latentmix_core::replicate::slices;
use latentmix_core::structure::Membership;
use pulp::Arch;
use rand::RngExt;
use rand_distr::StandardNormal;

const CODES: [&str; 14] = [
    "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV",
    "VVV",
];

/// Row `i` belongs to class `i % classes`.
fn columns(rows: usize, dim: usize, classes: usize, gap: f64) -> Vec<Vec<f64>> {
    let mut rng = Stream::new((rows * dim) as u64).generator();
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let shared: Vec<f64> = (0..rows).map(|_| normal()).collect();
    let mut value = |i: usize, j: usize| {
        let class = (i % classes) as f64;
        gap * class * (1.0 + (j % 2) as f64) + (1.0 + 0.2 * class) * normal() + 0.5 * shared[i]
    };
    (0..dim).map(|j| (0..rows).map(|i| value(i, j)).collect()).collect()
}

fn data(columns: &[Vec<f64>], arch: Arch) -> Data {
    let columns = columns.iter().map(Vec::as_slice).collect();
    Data::for_arch(&Input { columns, ..Input::default() }, arch)
}

fn model<'a>(code: &str, data: &'a Data) -> Model<'a, Gaussian> {
    let component = Gaussian::new(Specification::named(code, data.variable_count()).unwrap(), data);
    Model::new(data, component, Membership::default())
}

fn climb(
    model: &Model<Gaussian>,
    classes: usize,
    control: Control,
) -> (Mixture<Gaussian>, f64, usize) {
    let rows = || model.data.inputs().map(|(input, _)| input);
    let of_class = |class| rows().map(|row| f64::from(row % classes == class)).collect();
    let start = model.estimate(&slices(&Vec::from_iter((0..classes).map(of_class)))).unwrap();
    let fit = Climber::new(model, classes, &Monitor::default()).climb(start, control).unwrap();
    (fit.mixture, fit.objective, fit.iterations)
}

fn plain(max_iterations: usize) -> Control {
    Control { accelerate_below: 0.0, ..Control::accelerated(0.0, max_iterations) }
}

/// By the chain rule: each variable's density given the earlier ones.
fn naive_density(class: &Normal, row: &[f64]) -> f64 {
    let dim = row.len();
    let mut residual: Vec<f64> = row.iter().zip(&class.mean).map(|(x, mean)| x - mean).collect();
    let mut left: Vec<f64> =
        (0..dim * dim).map(|at| class.covariance.at(at / dim, at % dim)).collect();
    let mut density = 1.0;
    for k in 0..dim {
        let variance = left[k * dim + k];
        density *= (-0.5 * residual[k].powi(2) / variance).exp()
            / (std::f64::consts::TAU * variance).sqrt();
        for i in k + 1..dim {
            let slope = left[i * dim + k] / variance;
            residual[i] -= slope * residual[k];
            (k..dim).for_each(|j| left[i * dim + j] -= slope * left[k * dim + j]);
        }
    }
    density
}

fn naive_log_likelihood(mixture: &Mixture<Gaussian>, columns: &[Vec<f64>]) -> f64 {
    let of_row = |i: usize| {
        let row: Vec<f64> = columns.iter().map(|column| column[i]).collect();
        let classes = mixture.classes.iter().zip(&mixture.proportions);
        classes.map(|(class, share)| share * naive_density(class, &row)).sum::<f64>().ln()
    };
    (0..columns[0].len()).map(of_row).sum()
}

fn assert_close(found: f64, expected: f64, relative: f64, context: &str) {
    assert!(
        (found - expected).abs() <= relative * expected.abs(),
        "{context}: {found} != {expected}"
    );
}

#[test]
fn every_kernel_gives_the_naive_log_likelihood() {
    let shapes = [
        (61, 1, 2, 2.0),
        (333, 3, 7, 2.0),
        (700, 18, 3, 1.0),
        (600, 41, 3, 0.3),
        (600, 44, 2, 3.0),
        (200, 2, 2, 1e4),
        (20_001, 2, 2, 2.0),
    ];
    for (rows, dim, classes, gap) in shapes {
        let columns = columns(rows, dim, classes, gap);
        for arch in [Arch::Scalar, Arch::new()] {
            let data = data(&columns, arch);
            for code in CODES {
                let (mixture, found, _) = climb(&model(code, &data), classes, plain(3));
                assert_close(found, naive_log_likelihood(&mixture, &columns), 1e-11, code);
            }
        }
    }
}

#[test]
fn a_step_gives_the_naive_moments() {
    for (dim, gap) in [(3, 1.0), (10, 0.5), (41, 0.2), (43, 1.0)] {
        let columns = columns(700, dim, 3, gap);
        let data = data(&columns, Arch::new());
        let model = model("VVV", &data);
        let (before, after) = (climb(&model, 3, plain(0)).0, climb(&model, 3, plain(1)).0);
        let posterior = |i: usize| {
            let row: Vec<f64> = columns.iter().map(|column| column[i]).collect();
            let joint =
                [0, 1, 2].map(|k| before.proportions[k] * naive_density(&before.classes[k], &row));
            joint.map(|density| density / joint.iter().sum::<f64>())
        };
        let posteriors: Vec<[f64; 3]> = (0..700).map(posterior).collect();
        for (k, class) in after.classes.iter().enumerate() {
            let size: f64 = posteriors.iter().map(|row| row[k]).sum();
            for (a, b) in class.covariance.entries() {
                let product =
                    |i: usize| (columns[a][i] - class.mean[a]) * (columns[b][i] - class.mean[b]);
                let naive = (0..700).map(|i| posteriors[i][k] * product(i)).sum::<f64>() / size;
                assert!((class.covariance.at(a, b) - naive).abs() < 1e-10, "{dim}: {a}, {b}");
            }
        }
    }
}

#[test]
fn merged_rows_give_the_naive_log_likelihood() {
    let mut columns = columns(900, 2, 2, 3.0);
    columns.iter_mut().flatten().for_each(|value| *value = value.round());
    let data = data(&columns, Arch::new());
    assert!(data.row_count() < 200);
    let (mixture, found, _) = climb(&model("VVV", &data), 2, plain(5));
    assert_close(found, naive_log_likelihood(&mixture, &columns), 1e-12, "merged");
}

#[test]
fn the_likelihood_never_falls() {
    let data = data(&columns(300, 3, 3, 0.7), Arch::new());
    for code in CODES {
        for accelerate_below in [0.0, f64::INFINITY] {
            let after = |steps| {
                climb(&model(code, &data), 3, Control { accelerate_below, ..plain(steps) }).1
            };
            let path: Vec<f64> = (0..25).map(after).collect();
            assert!(path.windows(2).all(|pair| pair[1] >= pair[0] - 1e-9), "{code}: {path:?}");
        }
    }
}

#[test]
fn acceleration_reaches_the_plain_maximum_in_fewer_passes() {
    let data = data(&columns(1000, 2, 2, 0.9), Arch::new());
    for code in CODES {
        let model = model(code, &data);
        let (_, slow, slow_passes) =
            climb(&model, 2, Control { tolerance: 1e-13, ..plain(100_000) });
        let (_, fast, fast_passes) = climb(&model, 2, Control::accelerated(1e-13, 1000));
        assert_close(fast, slow, 1e-10, code);
        assert!(3 * fast_passes < slow_passes, "{code}: {fast_passes} against {slow_passes}");
    }
}

#[test]
fn row_likelihoods_sum_to_the_total() {
    let data = data(&columns(777, 3, 3, 2.0), Arch::new());
    let (model, monitor) = (model("EEE", &data), Monitor::default());
    let (mixture, total, _) = climb(&model, 3, plain(2));
    let mut sum = 0.0;
    let add = |row: latentmix_core::em::RowPosterior| sum += row.log_likelihood;
    Pass::new(&model, 3, &monitor).for_each_row(&mixture, add).unwrap();
    assert_close(sum, total, 1e-12, "rows");
}

#[test]
fn small_and_large_matrices_invert_and_decompose() {
    for dim in (2..=18).chain([30]) {
        let mut matrix = Symmetric::zeros(dim, false);
        columns(dim, 3 * dim, 1, 0.0).iter().for_each(|vector| matrix.add_outer(1.0, vector));
        let (axes, values) = eigen::decompose(dim, matrix.values());
        assert!(values.is_sorted_by(|a, b| a >= b));
        let mut stack = Stack::new(dim, 9);
        stack.load(std::iter::repeat_n((matrix.values(), &[][..]), 9));
        stack.diagonalize(false);
        (0..dim).for_each(|axis| stack.set_diagonal(8, axis, stack.along_axis(8, axis).recip()));
        stack.compose();
        let mut expected = vec![0.0; dim * dim];
        stack.read_matrix(8, &mut expected);
        assert_close(matrix.quadratic(&axes[..dim]), values[0], 1e-12, "axis");
        let log_determinant = matrix.invert().unwrap();
        assert_close(
            log_determinant,
            values.iter().map(|value| value.ln()).sum(),
            1e-12,
            "determinant",
        );
        assert!(matrix.values().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-10), "{dim}");
    }
}
