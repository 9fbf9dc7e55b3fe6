"""The segmenter: networks that train on a study's finished cases, and then outline the rest."""
