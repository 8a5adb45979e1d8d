//! The Gaussian family, whose parameters R holds as means and covariances.

use super::Family;
use crate::job::Outcome;
use crate::parameters::Parameters;
use crate::read::Fields;
use latentmix_core::component::gaussian::{
    Constraint, Gaussian, Normal, Prior, Settings, Specification, Target,
};
use latentmix_core::linalg::Symmetric;

impl Family for Gaussian {
    fn settings(problem: &Fields) -> Outcome<Settings> {
        let priors = problem.optional("priors", Fields::lists)?.unwrap_or_default();
        let priors = priors.iter().map(|fields| Ok((fields.text("model")?, prior(fields)?)));
        Ok(Settings { priors: priors.collect::<Outcome<_>>()?, constraints: constraints(problem)? })
    }

    fn read_classes(&self, parameters: &Parameters) -> Vec<Normal> {
        let dim = self.dim();
        let class = |(mean, covariance): (&[f64], &[f64])| {
            self.class(mean.to_vec(), &Symmetric::new(dim, covariance.to_vec()))
        };
        let covariances = parameters.covariances.chunks_exact(dim * dim);
        parameters.means.chunks_exact(dim).zip(covariances).map(class).collect()
    }

    fn write_classes(&self, classes: &[Normal], out: &mut Parameters) {
        classes.iter().for_each(|class| out.push_moments(class));
    }
}

/// Each has `values`, and `variables`: one for a mean, two for a variance or covariance.
fn constraints(request: &Fields) -> Outcome<Vec<Constraint>> {
    let constraint = |fields: &Fields| {
        let target = match fields.counts("variables")?[..] {
            [i, j] => Target::Covariance(i.max(j) - 1, i.min(j) - 1),
            ref variables => Target::Mean(variables[0] - 1),
        };
        Ok(Constraint { target, values: fields.numbers("values")?.to_vec() })
    };
    request.optional("constraints", Fields::lists)?.into_iter().flatten().map(constraint).collect()
}

fn prior(fields: &Fields) -> Outcome<Prior> {
    let (mean, scale) = (fields.numbers("mean")?.to_vec(), fields.numbers("scale")?);
    let scale = if let [variance] = scale { vec![*variance; mean.len()] } else { scale.to_vec() };
    Ok(Prior {
        class_count: fields.count("classes")?,
        shrinkage: fields.number("shrinkage")?,
        degrees_of_freedom: fields.number("dof")?,
        scale: Symmetric::new(mean.len(), scale),
        mean,
    })
}

/// Whether `outer` is `inner` with constraints lifted. Each has a `model` and `constraints`.
pub fn is_nested(request: &Fields) -> Outcome {
    let specification = |name| -> Outcome<Specification> {
        let fields = request.list(name)?;
        let mut specification =
            Specification::named(&fields.text("model")?, request.count("variables")?)?;
        specification.constraints.extend(constraints(fields)?);
        Ok(specification)
    };
    Ok(specification("inner")?.is_nested_in(&specification("outer")?).into())
}
