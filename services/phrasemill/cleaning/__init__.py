"""The cleaning service: from the files that people have to corpora."""
