//! Intervals from an estimate and its variance that stay within a parameter's range.

use crate::spec::Range;

/// A bound on the log scale is at most this many margins above its estimate. Beyond that, the
/// likelihood is nearer to a parabola in the parameter itself.
const MOST_MARGINS: f64 = 2.0;

/// `critical` is the normal or t quantile. `size` is the cases behind a share, or 0 if not known.
pub fn interval(estimate: f64, variance: f64, critical: f64, size: f64, range: Range) -> [f64; 2] {
    if estimate.is_nan() || variance.is_nan() {
        return [f64::NAN; 2];
    }
    let margin = critical * variance.max(0.0).sqrt();
    match range {
        Range::Positive if estimate > 0.0 => {
            let factor = (margin / estimate).exp();
            [estimate / factor, (estimate * factor).min(estimate + MOST_MARGINS * margin)]
        }
        Range::Unit
            if (0.0..=1.0).contains(&estimate) && (variance > 0.0 || is_at_end(estimate)) =>
        {
            let above = |share| share_above(share, variance.max(0.0), critical, size);
            [1.0 - above(1.0 - estimate), above(estimate)]
        }
        _ => [estimate - margin, estimate + margin],
    }
}

fn is_at_end(share: f64) -> bool {
    share == 0.0 || share == 1.0
}

/// Part of the variance is binomial, and shrinks towards the ends. The rest, from the uncertain
/// classes, does not. Their two margins are added in squares (Zou & Donner 2008).
fn share_above(share: f64, variance: f64, critical: f64, size: f64) -> f64 {
    let spread = share * (1.0 - share);
    let size = if variance > 0.0 { size.max(spread / variance) } else { size };
    if size <= 0.0 {
        return share;
    }
    let term = |own: f64, other: f64| if own > 0.0 { own * (own / other).ln() } else { 0.0 };
    let deviance = |p: f64| 2.0 * size * (term(share, p) + term(1.0 - share, 1.0 - p));
    let (mut inside, mut outside) = (share, 1.0);
    for _ in 0..50 {
        let middle = 0.5 * (inside + outside);
        *if deviance(middle) < critical * critical { &mut inside } else { &mut outside } = middle;
    }
    let rest = (variance - spread / size).max(0.0);
    (share + (inside - share).hypot(critical * rest.sqrt())).min(1.0)
}
