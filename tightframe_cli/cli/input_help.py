"""The help of the options that say how files are read."""

INPUT_HELP = {
    "as_": "What GEOMETRY is, where the file cannot tell.",
    "id": "The column that names the rows; files are joined by it.",
    "missing": "A further spelling of 'not observed', such as -9999.",
    "transpose": "The input has a column, not a row, for each point.",
    "encoding": "The encoding of text files, if it is not UTF-8, UTF-16 or Windows-1252.",
}
INPUT_METAVARS = {"id": "COLUMN", "missing": "VALUE"}
