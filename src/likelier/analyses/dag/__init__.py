"""Ask about the graph of a JAGS model, or of a list of edges.

X, Y and Z are nodes such as b, b[2] or b[1:3], or several with commas between them. With no
question, it lists the nodes and edges.
"""
