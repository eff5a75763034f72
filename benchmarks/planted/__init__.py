"""CF-GDB's evaluation (section 6, appendix C): plant counterfactuals, then search for them."""
