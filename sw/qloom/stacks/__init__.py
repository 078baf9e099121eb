"""The problems and methods of the papers, a package each."""
