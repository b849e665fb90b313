"""A thin server and a page. Segmenting, editing and measuring all happen in the layers below."""
