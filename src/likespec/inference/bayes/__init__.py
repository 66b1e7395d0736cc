"""The posterior: by quadrature where there are few parameters, and by sampling otherwise."""
