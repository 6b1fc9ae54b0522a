//! Rules as text.

use kde_core::{Bandwidth, Error, Rule, Shape};

use super::every_rule;

#[test]
fn each_rule_reads_back_from_its_text() {
    for rule in every_rule() {
        assert_eq!(rule.to_string().parse(), Ok(Bandwidth::Rule(rule)));
    }
    assert_eq!(Bandwidth::default(), Bandwidth::Rule(Rule::Auto));
    assert_eq!(" SJ".parse(), Ok(Rule::SheatherJones));
    assert_eq!("lscv:per-axis".parse(), Ok(Rule::LeastSquares(Shape::PerAxis)));
    assert_eq!("likelihood:scaled".parse(), Ok(Rule::Likelihood(Shape::Scaled)));
}

#[test]
fn other_text_gets_the_list_of_rules_and_shapes() {
    for text in ["scott:scalar", "likelihood:", "likelihood:full", "likelihood:scalar:scalar", ""] {
        let error = text.parse::<Bandwidth>().unwrap_err();
        assert_eq!(error, Error::UnknownBandwidth { text: text.to_owned() });
        assert!(["sheather-jones", "per-axis"].iter().all(|word| error.to_string().contains(word)));
    }
}
