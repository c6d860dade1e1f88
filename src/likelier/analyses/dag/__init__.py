"""Ask about a causal diagram, such as what to adjust for, or the graph of a JAGS model.

X, Y and Z are nodes such as b, b[2] or b[1:3], or several with commas between them. With no
question, it lists the nodes and edges, or answers for the exposure and outcome that dagitty's text
marks.
"""
