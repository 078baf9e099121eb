"""Reading what users save: lists of outcomes, toolbox arrays, and the cells and arrays in both."""
