"""Modules that stand in for sacreBLEU, evaluate and torchmetrics, so that changing an import is enough.

They score in this process or, if PHRASEMILL_EVALUATION_ADDRESS is set, on that server.
"""
