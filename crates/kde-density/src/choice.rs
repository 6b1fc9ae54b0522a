//! Chooses up to three candidates to mix, by their held-out likelihood.
//!
//! The first is the smoothest that is within a standard error of the best, which is the rule of
//! Breiman, Friedman, Olshen and Stone (1984). Another joins only if its gain is clearly more than
//! noise, since a narrow kernel that is added for the sake of a few rows brings false modes.

use kde_core::nalgebra::DVector;
use kde_core::numeric::{exp_each, ln_each};

use crate::validation::WIDEST_GAP;
use crate::weighting::{Gain, Weighting};

const MOST_MEMBERS: usize = 3;

/// Akaike's criterion charges one nat for a new member's weight.
const AIC_PENALTY: f64 = 1.0;

/// The weights that a new member may get.
const WEIGHTS: [f64; 4] = [0.1, 0.25, 0.5, 0.7];

/// Each chosen candidate's position and weight. `logs` has the candidates' held-out log densities, with
/// the smoother ones first.
pub(crate) fn choose(logs: &[&DVector<f64>], weighting: &Weighting) -> Vec<(usize, f64)> {
    // Each row's densities, relative to its highest.
    let highest = logs.iter().fold(logs[0].clone(), |highest, logs| highest.sup(logs));
    let relative = |logs: &&DVector<f64>| (*logs - &highest).map(|log| log.max(-WIDEST_GAP));
    let mut densities = Vec::from_iter(logs.iter().map(relative));
    let likelihoods = Vec::from_iter(densities.iter().map(|logs| logs.dot(&weighting.weights)));
    densities.iter_mut().for_each(|logs| exp_each(logs.as_mut_slice()));
    let gain = |weighting: &Weighting, new: &DVector<f64>, old: &DVector<f64>| {
        let mut gains = new.component_div(old);
        ln_each(gains.as_mut_slice());
        weighting.gain(&gains)
    };

    let best =
        (0..logs.len()).max_by(|&a, &b| likelihoods[a].total_cmp(&likelihoods[b])).unwrap_or(0);
    let is_as_good = |&at: &usize| {
        let Gain { nats, error } = gain(weighting, &densities[best], &densities[at]);
        nats <= error
    };
    let first = (0..best).find(is_as_good).unwrap_or(best);

    // In a chain, a narrow kernel's chance gains are not autocorrelated. By themselves they would
    // count as those of far more rows than the chain has for learning the density.
    let peak = logs[first].max();
    let cautious = weighting.as_slow_as(&logs[first].map(|log| (log - peak).exp()));
    let (mut members, mut mixture) = (vec![(first, 1.0)], densities[first].clone());
    while members.len() < MOST_MEMBERS {
        let others = (0..logs.len()).filter(|&at| members.iter().all(|member| member.0 != at));
        let tried = others.flat_map(|at| WEIGHTS.map(|weight| (at, weight))).map(|(at, weight)| {
            let mixed = mixture.lerp(&densities[at], weight);
            let Gain { nats, error } = gain(&cautious, &mixed, &mixture);
            (nats - error - AIC_PENALTY, (at, weight), mixed)
        });
        let Some((_, new, mixed)) =
            tried.filter(|it| it.0 > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            break;
        };
        members.iter_mut().for_each(|member| member.1 *= 1.0 - new.1);
        members.push(new);
        mixture = mixed;
    }
    members
}

/// Drops a member that is costly to evaluate, unless it has at least half of the weight. The others'
/// weights grow in proportion.
pub(crate) fn drop_if_light<T>(members: &mut Vec<(T, f64)>, is_costly: impl Fn(&T) -> bool) {
    members.retain(|(member, weight)| !is_costly(member) || *weight >= 0.5);
    let total: f64 = members.iter().map(|(_, weight)| weight).sum();
    members.iter_mut().for_each(|(_, weight)| *weight /= total);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_member_stays_only_with_half_of_the_weight() {
        let kept = |mut members: Vec<(char, f64)>| {
            drop_if_light(&mut members, |&member| member == 'c');
            members
        };
        assert_eq!(kept(vec![('a', 0.375), ('c', 0.25), ('b', 0.375)]), [('a', 0.5), ('b', 0.5)]);
        assert_eq!(kept(vec![('a', 0.5), ('c', 0.5)]), [('a', 0.5), ('c', 0.5)]);
    }
}
