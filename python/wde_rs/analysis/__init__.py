"""Questions put to a posterior: is w = −1, and how much of the answer is the prior?"""
