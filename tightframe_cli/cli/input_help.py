"""The help of the options that say how files are read."""

INPUT_HELP = {
    "as_": "What GEOMETRY is, where the file cannot tell.",
    "id": "The column that names the rows; files are joined by it.",
    "time": "The column of times in a long or wide table, where the file does not make it plain.",
    "missing": "A further spelling of 'not observed', such as -9999.",
    "keep": "A fill code such as -9999, or a label such as NA, that is data after all.",
    "transpose": "The input has a column, not a row, for each point.",
    "encoding": "The encoding of text files, if it is not UTF-8, UTF-16 or Windows-1252.",
}
INPUT_METAVARS = {"id": "COLUMN", "time": "COLUMN", "missing": "VALUE", "keep": "VALUE"}
