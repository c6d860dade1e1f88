"""The JAGS dialect of BUGS: from model text to a syntax tree."""
