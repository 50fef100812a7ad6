"""The pipelines. `recipes` compiles a recipe to a graph of jobs, `running` runs it, and `reports` describes it."""
