"""Until logistic calls Mcmc.log_evidence."""
