from hdpower.report.panels import refuse_crowd

__all__ = ["refuse_crowd"]
