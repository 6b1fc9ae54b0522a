//! Kernels as text.

use kde_kernels::Kernel;

#[test]
fn names_parse_back_in_any_letter_case() {
    for kernel in Kernel::BUILT_IN {
        assert_eq!(kernel.to_string().parse(), Ok(kernel.clone()));
        assert_eq!(kernel.name().to_uppercase().parse(), Ok(kernel));
    }
    assert_eq!("TopHat".parse(), Ok(Kernel::Uniform));
    assert_eq!("linear".parse(), Ok(Kernel::Triangular));
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    let message = "Gauss".parse::<Kernel>().unwrap_err().to_string();
    assert!(message.contains("\"Gauss\""), "{message}");
    assert!(Kernel::BUILT_IN.iter().all(|kernel| message.contains(kernel.name())), "{message}");
}

#[cfg(feature = "serde")]
#[test]
fn built_in_kernels_serialise_as_their_names() {
    for kernel in Kernel::BUILT_IN {
        let json = serde_json::to_string(&kernel).unwrap();
        assert_eq!(json, format!("\"{kernel}\""));
        assert_eq!(serde_json::from_str::<Kernel>(&json).unwrap(), kernel);
    }
    let error = serde_json::from_str::<Kernel>("\"gauss\"").unwrap_err();
    assert!(error.to_string().contains("unknown kernel"), "{error}");
}

#[cfg(feature = "serde")]
#[test]
fn a_custom_kernel_is_not_saved_even_under_a_built_in_name() {
    let kernel = Kernel::from(kde_kernels::Profile::compact("uniform", |r| 1.0 - r));
    let error = serde_json::to_string(&kernel).unwrap_err();
    assert!(error.to_string().contains("cannot be saved"), "{error}");
}
