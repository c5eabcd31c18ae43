"""Blood vessels, from a scan's flow and its layers. The method has been checked on simulated flow only."""
