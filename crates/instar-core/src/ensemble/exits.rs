//! Early exit: an insect is shown to no more members once the rest would hardly change its answer.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Ballot, fusion::member_weights};
use crate::{
    decide::{lead, softmax},
    evaluate::likeliest,
};

/// The accuracy that stopping early may be expected to cost.
const MOST_LOSS: f64 = 0.002;

/// A place to stop, after as many members as it has weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    /// Of each member's logits in their sum.
    pub weights: Vec<f32>,
    /// How far the likeliest class's probability must then be ahead of the next. Over 1 is never.
    pub least_lead: f32,
}

/// What stopping at an exit would do to one insect.
struct Stop {
    lead: f32,
    /// How much likelier the whole ensemble finds its own answer than this one. That is steadier
    /// than counting mistakes, of which a validation set holds few.
    regret: f64,
}

impl Exit {
    /// The summed logits, if they are sure enough.
    pub fn taken(&self, logits: &[Vec<f32>]) -> Option<Vec<f32>> {
        Some(self.sum(logits)).filter(|sum| lead(sum, 1.0).1 >= self.least_lead)
    }

    fn sum(&self, logits: &[Vec<f32>]) -> Vec<f32> {
        let of_class = |class: usize| {
            self.weights.iter().zip(logits).map(|(weight, own)| weight * own[class]).sum()
        };
        (0..logits[0].len()).map(of_class).collect()
    }

    /// The exits that save most, given each member's cost and the whole ensemble's logits.
    pub fn fit(ballots: &[Ballot], whole: &[Vec<f32>], costs: &[f64]) -> Result<Vec<Self>> {
        let (mut exits, mut stops) = (Vec::new(), Vec::new());
        for members in 1..costs.len() {
            let weights = member_weights(&Vec::from_iter(ballots), members)?;
            let exit = Self { weights, least_lead: 2.0 };
            let stop = |(ballot, whole): (&Ballot, &Vec<f32>)| {
                let ((answer, lead), chances) =
                    (lead(&exit.sum(&ballot.logits), 1.0), softmax(whole, 1.0));
                Stop { lead, regret: (chances[likeliest(&chances)[0]] - chances[answer]).into() }
            };
            stops.push(Vec::from_iter(ballots.iter().zip(whole).map(stop)));
            exits.push(exit);
        }
        // From a price of regret that allows none, down to the lowest that keeps to the limit.
        let prices = (0..80).map(|step| costs.iter().sum::<f64>() * 1e6 * 0.8_f64.powi(step));
        let plans = prices.map(|price| plan(&stops, costs, price));
        let leads = plans.take_while(|(_, loss)| *loss <= MOST_LOSS).last().unwrap_or_default().0;
        exits.iter_mut().zip(leads).for_each(|(exit, lead)| exit.least_lead = lead);
        Ok(exits)
    }
}

/// From the last exit back, the leads with the least cost plus priced regret; and the mean regret.
fn plan(stops: &[Vec<Stop>], costs: &[f64], price: f64) -> (Vec<f32>, f64) {
    let insects = stops[0].len();
    let (mut leads, mut ahead) = (vec![2.0; stops.len()], vec![(0.0, 0.0); insects]);
    for (exit, stops) in stops.iter().enumerate().rev() {
        ahead.iter_mut().for_each(|(cost, _)| *cost += costs[exit + 1]);
        let mut surest = Vec::from_iter(0..insects);
        surest.sort_by(|&a, &b| stops[b].lead.total_cmp(&stops[a].lead));
        let (mut gain, mut best, mut stopping) = (0.0, 0.0, 0);
        for (count, &insect) in (1..).zip(&surest) {
            gain += ahead[insect].0 + price * (ahead[insect].1 - stops[insect].regret);
            if gain > best {
                (best, stopping, leads[exit]) = (gain, count, stops[insect].lead);
            }
        }
        surest[..stopping].iter().for_each(|&insect| ahead[insect] = (0.0, stops[insect].regret));
    }
    (leads, ahead.iter().map(|(_, regret)| regret).sum::<f64>() / insects as f64)
}
