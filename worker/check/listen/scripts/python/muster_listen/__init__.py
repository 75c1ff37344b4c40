"""Records the results of pytest and unittest for muster. PYTEST_DONT_REWRITE"""
