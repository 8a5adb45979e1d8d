//! The task behind standard errors.

use crate::family::Family;
use crate::job::{Job, Outcome};
use crate::parameters::Parameters;
use crate::problem::Problem;
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::gaussian::Strictness;
use latentmix_core::inference::{CaseScores, Chart, observed_information, outer_product};

/// For each of `fits`, which are parameters of `model`: its `observed` and `complete` information
/// in free coordinates, and the `jacobian` of its packed parameters. With them comes `outer`, the
/// summed outer product of all their scores side by side.
pub fn information<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let problem = Problem { strictness: Strictness::Off, ..Problem::<F>::new(request)? };
    let code = request.text("model")?;
    let fits =
        request.lists("fits")?.into_iter().map(Parameters::read).collect::<Outcome<Vec<_>>>()?;
    let (matrices, outer) = job.run(|monitor| {
        let data = problem.data();
        let model = problem.model(&code, &data)?;
        let fits: Vec<_> = fits.iter().map(|fit| fit.mixture(&model.component)).collect();
        let (mut charts, mut scores, mut matrices) = (Vec::new(), Vec::new(), Vec::new());
        for fit in &fits {
            charts.push(Chart::new(&model, fit, monitor)?);
        }
        for chart in &charts {
            scores.push(CaseScores::new(chart, monitor)?);
            let observed = observed_information(chart, monitor)?;
            matrices.push([observed, chart.complete_information.clone(), chart.jacobian()]);
        }
        Ok((matrices, outer_product(&scores, &problem.units(&data), monitor)))
    })?;
    let to_r = |[observed, complete, jacobian]: [Vec<f64>; 3]| {
        list!(observed = observed, complete = complete, jacobian = jacobian)
    };
    Ok(list!(fits = List::from_values(matrices.into_iter().map(to_r)), outer = outer).into())
}
