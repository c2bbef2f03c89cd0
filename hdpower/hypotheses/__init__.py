"""From a data set to an answer: the hypothesis under test, its analysis and the results."""
