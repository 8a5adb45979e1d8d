//! The "auto" family. `R/auto-variables.R` describes its problems.

use super::Family;
use crate::job::{Job, Outcome};
use crate::parameters::{Parameters, Stated};
use crate::problem::Problem;
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::Component;
use latentmix_core::component::auto::{Auto, Class, Measure};
use latentmix_core::component::gaussian::Normal;
use latentmix_core::latent::{End, Recording};
use latentmix_core::linalg::Symmetric;
use latentmix_core::model::{Mixture, Model};
use rayon::prelude::*;

impl Family for Auto {
    fn settings(problem: &Fields) -> Outcome<Vec<Measure>> {
        let Some(family) = problem.optional("family", Fields::list)? else {
            return Ok(vec![Measure::Rounded; problem.columns("columns")?.len()]);
        };
        let measure = |fields: &Fields| match fields.optional("recording", Fields::list)? {
            Some(recording) => Ok(Measure::Latent(read_recording(recording)?)),
            None => Ok(Measure::Category(fields.numbers("codes")?.to_vec())),
        };
        family.lists("margins")?.into_iter().map(measure).collect()
    }

    fn write_classes(&self, classes: &[Class], out: &mut Parameters) {
        if self.rounded(&classes[0]).is_none() {
            self.pack(classes, &mut out.values);
        }
        for class in classes {
            out.push_moments(&self.rounded(class).cloned().unwrap_or_else(|| self.moments(class)));
        }
    }

    /// Without packed values, the classes are normal ones of the recorded values.
    fn read_classes(&self, parameters: &Parameters) -> Vec<Class> {
        let Parameters { proportions, values, means, covariances, .. } = parameters;
        if !values.is_empty() {
            let mut classes = vec![self.blank_class(); proportions.len()];
            self.unpack(values, &mut classes);
            return classes;
        }
        let dim = means.len() / proportions.len();
        let class = |(mean, covariance): (&[f64], &[f64])| {
            self.unwarped(&Normal::new(mean.to_vec(), Symmetric::new(dim, covariance.to_vec())))
        };
        means.chunks(dim).zip(covariances.chunks(dim * dim)).map(class).collect()
    }
}

fn read_recording(fields: &Fields) -> Outcome<Recording> {
    let (ends, shares) = (fields.numbers("ends")?, fields.numbers("shares")?);
    let (cuts, core) = (fields.numbers("cuts")?, fields.numbers("core")?);
    Ok(Recording {
        center: fields.number("center")?,
        unit: fields.number("unit")?,
        step: fields.number("step")?,
        anchor: fields.number("anchor")?,
        levels: fields.numbers("levels")?.to_vec(),
        is_stepped: fields.flag("is_stepped")?,
        ends: [0, 1].map(|at| {
            (!ends[at].is_nan()).then(|| End { value: ends[at], share: shares[at], cut: cuts[at] })
        }),
        level_count: fields.count("level_count")?,
        coarseness: fields.number("coarseness")?,
        knots: fields.numbers("knots")?.to_vec(),
        ranks: fields.numbers("ranks")?.to_vec(),
        core: [core[0], core[1]],
    })
}

fn write_recording(own: Recording) -> List {
    list!(
        center = own.center,
        unit = own.unit,
        step = own.step,
        anchor = own.anchor,
        levels = own.levels,
        is_stepped = own.is_stepped,
        ends = own.ends.map(|end| end.map_or(f64::na(), |end| end.value)).to_vec(),
        shares = own.ends.map(|end| end.map_or(0.0, |end| end.share)).to_vec(),
        cuts = own.ends.map(|end| end.map_or(0.0, |end| end.cut)).to_vec(),
        level_count = own.level_count as f64,
        coarseness = own.coarseness,
        knots = own.knots,
        ranks = own.ranks,
        core = own.core.to_vec()
    )
}

/// How each of `columns` was recorded, where `counts` says how often each row occurred.
pub fn recordings(request: &Fields, job: &Job) -> Outcome {
    let (columns, counts) = (request.columns("columns")?, request.numbers("counts")?);
    let read = |column: &&[f64]| Recording::of_column(column, counts);
    let recordings: Vec<Recording> = job.run(|_| Ok(columns.par_iter().map(read).collect()))?;
    Ok(List::from_values(recordings.into_iter().map(write_recording)).into())
}

/// Each fit's shape, its classes' latent `margins`, and its packed values without stray rows.
pub fn describe(request: &Fields, job: &Job) -> Outcome {
    let problem = Problem::<Auto>::unguarded(request)?;
    let fits = request.lists("fits")?.into_iter().map(Stated::read).collect::<Outcome<Vec<_>>>()?;
    let described = job.run(|_| {
        let data = problem.data();
        let describe = |fit: &Stated| {
            let (Model { component, .. }, Mixture { mut classes, .. }) = problem.fit(fit, &data)?;
            let (description, mut values) = (component.describe(&classes), Vec::new());
            classes.iter_mut().for_each(|class| class.shape = class.shape.without_strays());
            component.pack(&classes, &mut values);
            Ok((description, values))
        };
        fits.iter().map(describe).collect::<Outcome<Vec<_>>>()
    })?;
    let to_r = |(own, values): (latentmix_core::component::auto::Description, Vec<f64>)| {
        list!(
            kinds = own.terms.iter().map(|term| format!("{:?}", term.kind)).collect_robj(),
            columns = own.terms.iter().map(|term| term.index as i32 + 1).collect_robj(),
            values = own.terms.iter().map(|term| term.value).collect_robj(),
            stray_share = own.stray_share,
            has_heavy_tails = own.has_heavy_tails,
            margins = own.margins.as_flattened(),
            without_strays = values
        )
    };
    Ok(List::from_values(described.into_iter().map(to_r)).into())
}
