//! Parameters that the syntax defines as functions of others, as in `indirect := a * b`.

/// One step of a formula in postfix order.
#[derive(Clone, Copy)]
pub enum Step {
    Number(f64),
    /// A place among the estimates.
    Estimate(usize),
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Sqrt,
    Exp,
    Log,
    Abs,
}

/// A formula's value and its variance by the delta method, or `None` if it lacks an operand.
/// `covariance` is that of the `estimates`, and only the entries of those in use are read.
pub fn delta_method(steps: &[Step], estimates: &[f64], covariance: &[f64]) -> Option<[f64; 2]> {
    let (value, gradient) = differentiate(steps, estimates)?;
    let mut variance = 0.0;
    for &(i, left) in &gradient {
        for &(j, right) in &gradient {
            variance += left * covariance[i * estimates.len() + j] * right;
        }
    }
    Some([value, variance])
}

/// The value, and the derivative for each occurrence of an estimate.
fn differentiate(steps: &[Step], estimates: &[f64]) -> Option<(f64, Vec<(usize, f64)>)> {
    let mut stack: Vec<(f64, Vec<(usize, f64)>)> = Vec::new();
    let chain =
        |inner: Vec<(usize, f64)>, by: f64| inner.into_iter().map(move |(i, d)| (i, by * d));
    for &step in steps {
        let result = match step {
            Step::Number(value) => (value, Vec::new()),
            Step::Estimate(at) => (estimates[at], vec![(at, 1.0)]),
            Step::Sqrt | Step::Exp | Step::Log | Step::Abs => {
                let (x, inner) = stack.pop()?;
                let (value, slope) = match step {
                    Step::Sqrt => (x.sqrt(), 0.5 / x.sqrt()),
                    Step::Exp => (x.exp(), x.exp()),
                    Step::Log => (x.ln(), x.recip()),
                    _ => (x.abs(), x.signum()),
                };
                (value, chain(inner, slope).collect())
            }
            _ => {
                let ((y, right), (x, left)) = (stack.pop()?, stack.pop()?);
                let (value, by_x, by_y) = match step {
                    Step::Add => (x + y, 1.0, 1.0),
                    Step::Subtract => (x - y, 1.0, -1.0),
                    Step::Multiply => (x * y, y, x),
                    Step::Divide => (x / y, y.recip(), -x / (y * y)),
                    _ => (x.powf(y), y * x.powf(y - 1.0), x.powf(y) * x.ln()),
                };
                (value, chain(left, by_x).chain(chain(right, by_y)).collect())
            }
        };
        stack.push(result);
    }
    stack.pop()
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::*;

    #[test]
    fn a_product_has_sobels_variance_and_a_negative_square_has_one_too() {
        let (estimates, covariance) = ([-2.0, 3.0], [0.25, 0.0, 0.0, 0.5]);
        let of = |steps: &[Step]| delta_method(steps, &estimates, &covariance);
        assert_eq!(of(&[Estimate(0), Estimate(1), Multiply]), Some([-6.0, 4.25]));
        assert_eq!(of(&[Estimate(0), Number(2.0), Power]), Some([4.0, 4.0]));
        assert_eq!(of(&[Estimate(0), Add]), None);
    }
}
