
rules(P