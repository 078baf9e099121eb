"""Reading a text file, a workbook, a JSON file or a data frame as a table of text."""
