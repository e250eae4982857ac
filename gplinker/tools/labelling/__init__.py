"""Help with labelling: first labels from a term list, the texts to label next, and the labels to check again."""
