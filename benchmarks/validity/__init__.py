"""How often a study reports a finding on simulated designs without a true effect, and its AUC with one."""
