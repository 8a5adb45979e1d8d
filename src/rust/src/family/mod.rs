//! What the bridge must know of each family: how R describes its models and parameters.

pub mod auto;
pub mod factor;
pub mod independent;
mod normal;
mod regression;
mod skewed;

pub use normal::is_nested;

use crate::job::Outcome;
use crate::parameters::Parameters;
use crate::read::Fields;
use latentmix_core::spec;

pub trait Family: spec::Family {
    /// From the problem's `family`.
    fn settings(problem: &Fields) -> Outcome<Self::Settings>;

    fn read_classes(&self, parameters: &Parameters) -> Vec<Self::Class> {
        let mut classes = vec![self.blank_class(); parameters.proportions.len()];
        self.unpack(&parameters.values, &mut classes);
        classes
    }

    /// The same exactly as they are stored, if [`Self::read_classes`] moves them off their bounds.
    fn stated_classes(&self, parameters: &Parameters) -> Vec<Self::Class> {
        self.read_classes(parameters)
    }

    /// Where this gives no means and covariances, R works them out.
    fn write_classes(&self, classes: &[Self::Class], out: &mut Parameters) {
        self.pack(classes, &mut out.values);
    }
}

/// Calls `$function::<F>(...)`, where `F` is the family that the problem names.
macro_rules! for_family {
    ($problem:expr, $($function:ident)::+($($argument:expr),*)) => {{
        use latentmix_core::component;
        let family = $problem.optional("family", $crate::read::Fields::list)?;
        match family.map(|family| family.text("name")).transpose()?.as_deref() {
            // Rounded scores with covariances need the latent scale, which keeps its own table.
            None if $problem.optional("raw", $crate::read::Fields::flag)? == Some(true) => {
                $($function)::+::<component::auto::Auto>($($argument),*)
            }
            None => $($function)::+::<component::gaussian::Gaussian>($($argument),*),
            Some("auto") => $($function)::+::<component::auto::Auto>($($argument),*),
            Some("independent") => {
                $($function)::+::<component::independent::Independent>($($argument),*)
            }
            Some("factor") => $($function)::+::<component::factor::Factor>($($argument),*),
            Some("regression") => $($function)::+::<component::regression::Regression>($($argument),*),
            Some("skewed") => $($function)::+::<component::skewed::Skewed>($($argument),*),
            Some(name) => Err($crate::job::Failure::Request(format!("unknown family `{name}`"))),
        }
    }};
}
pub(crate) use for_family;
